#include "query/sorted_rows.h"

#include "base/block.h"
#include "base/pool.h"
#include "column/builder.h"
#include "column/select.h"

enum {
    LEAST_PART_SIZE = 4 << 20,
    LARGEST_CHUNK = 4 << 20,
    FEWEST_PARALLEL_ROWS = 2048,
    LOOKUP_SHIFT = 8
};

typedef struct silt_sorted_part {
    size_t first_batch, batch_count;
    size_t first_row; /* Of its batches, among all. */
    silt_array *rows;
    /* The rows that the step at hand wants: how many, the first, and their place among all. */
    size_t wanted, next, place;
} part;

/* Joins stretches of batches, which brings even a lone one into the cache, and takes `rows`. */
typedef struct shuffle {
    const part *stretches;
    size_t stretch_count;
    const int32_t *rows;
    const silt_array *dictionaries; /* NULL leaves codes as they are. */
    silt_array *batch;
} shuffle;

static silt_status shuffle_column(void *context, size_t column, silt_error *err) {
    const shuffle *job = context;
    const part *stretch = job->stretches, *end = stretch + job->stretch_count;
    SCOPED(silt_array_drop) silt_array *joined = NULL;
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, stretch->rows->children[column]->type, err));
    for (; stretch < end; stretch++)
        silt_builder_range(&builder, stretch->rows->children[column], stretch->next,
                           stretch->wanted);
    TRY(silt_builder_finish(&builder, &joined, err));
    silt_array **out = &job->batch->children[column];
    TRY(silt_array_take(joined, job->rows, job->batch->length, out, err));
    return silt_held_decode(job->dictionaries, column, out, err);
}

static silt_status shuffle_rows(shuffle job, size_t count, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *batch = silt_array_new(job.stretches->rows->type, count);
    TRY_ALLOC(job.batch = batch);
    if (count >= FEWEST_PARALLEL_ROWS)
        TRY(silt_parallel_for(batch->child_count, shuffle_column, &job, err));
    else
        for (size_t i = 0; i < batch->child_count; i++) TRY(shuffle_column(&job, i, err));
    *out = MOVE(batch);
    return SILT_OK;
}

/* Ends the list with a part that has only `first_row`. */
static bool divide(silt_sorted_rows *sorted, silt_array *const *batches, size_t batch_count) {
    if (!(sorted->parts = calloc(batch_count + 1, sizeof(part)))) return false;
    size_t size = LEAST_PART_SIZE, row = 0;
    for (size_t i = 0; i < batch_count; row += batches[i++]->length) {
        if (size >= LEAST_PART_SIZE) {
            sorted->parts[sorted->part_count++] = (part){.first_batch = i, .first_row = row};
            size = 0;
        }
        sorted->parts[sorted->part_count - 1].batch_count++;
        size += silt_array_size(batches[i]);
    }
    sorted->parts[sorted->part_count].first_row = row;
    return true;
}

/* Fills `sources`, and `orders` from each part's first row on with the rows wanted of it. */
static bool find_sources(silt_sorted_rows *sorted, const int32_t *positions, int32_t *orders) {
    part *parts = sorted->parts;
    size_t total = parts[sorted->part_count].first_row, steps = ((total - 1) >> LOOKUP_SHIFT) + 1;
    SCOPED(silt_block_drop) int32_t *near = silt_block_alloc(steps * sizeof *near);
    if (!near) return false;
    for (size_t step = 0, at = 0; step < steps; step++) {
        while (parts[at + 1].first_row <= step << LOOKUP_SHIFT) at++;
        near[step] = (int32_t)at;
    }
    for (size_t i = 0; i < sorted->count; i++) {
        size_t position = (size_t)positions[i];
        part *source = &parts[near[position >> LOOKUP_SHIFT]];
        while (source[1].first_row <= position) source++;
        sorted->sources[i] = (int32_t)(source - parts);
        orders[source->first_row + source->wanted++] = (int32_t)(position - source->first_row);
    }
    return true;
}

typedef struct ordering {
    part *parts;
    silt_array **batches;
    const int32_t *orders;
} ordering;

static silt_status order_part(void *context, size_t index, silt_error *err) {
    const ordering *job = context;
    part *ordered = &job->parts[index];
    silt_array **batches = job->batches + ordered->first_batch;
    SCOPED(silt_malloc_drop) part *wholes = calloc(ordered->batch_count, sizeof *wholes);
    TRY_ALLOC(wholes);
    for (size_t i = 0; i < ordered->batch_count; i++)
        wholes[i] = (part){.rows = batches[i], .wanted = batches[i]->length};
    TRY(shuffle_rows((shuffle){wholes, ordered->batch_count, job->orders + ordered->first_row},
                     ordered->wanted, &ordered->rows, err));
    for (size_t i = 0; i < ordered->batch_count; i++) silt_array_drop(&batches[i]);
    return SILT_OK;
}

silt_status silt_sorted_rows_make(silt_sorted_rows *sorted, silt_held_rows *held,
                                  const int32_t *positions, size_t count, silt_error *err) {
    silt_array **batches = silt_held_batches(held);
    sorted->count = count;
    sorted->row_size = held->size / held->row_count + 1;
    sorted->dictionaries = MOVE(held->dictionaries);
    TRY_ALLOC(divide(sorted, batches, silt_held_batch_count(held)));
    size_t total = sorted->parts[sorted->part_count].first_row;
    SCOPED(silt_block_drop) int32_t *orders = silt_block_alloc(total * sizeof *orders);
    sorted->sources = silt_block_alloc(count * sizeof *sorted->sources);
    TRY_ALLOC(orders && sorted->sources && find_sources(sorted, positions, orders));
    TRY(silt_parallel_for(sorted->part_count, order_part,
                          &(ordering){sorted->parts, batches, orders}, err));
    silt_held_rows_release(held);
    return SILT_OK;
}

size_t silt_sorted_rows_fitting(const silt_sorted_rows *sorted, size_t size) {
    return 1 + MIN(size, (size_t)LARGEST_CHUNK) / (sorted->row_size + sizeof *sorted->sources);
}

static silt_status take_rows(silt_sorted_rows *sorted, size_t most, silt_array **out,
                             silt_error *err) {
    part *parts = sorted->parts, *end = parts + sorted->part_count;
    size_t first = sorted->next, count = MIN(most, sorted->count - first), place = 0;
    sorted->next += count;
    if (sorted->part_count == 1 && !sorted->dictionaries) {
        TRY_ALLOC(*out = silt_array_slice(parts->rows, first, count));
        return SILT_OK;
    }
    /* The sources become the rows to take. */
    int32_t *rows = sorted->sources + first;
    for (part *each = parts; each < end; each++) each->wanted = 0;
    for (size_t i = 0; i < count; i++) parts[rows[i]].wanted++;
    for (part *each = parts; each < end; place += each++->wanted) each->place = place;
    for (size_t i = 0; i < count; i++) rows[i] = (int32_t)parts[rows[i]].place++;
    TRY(shuffle_rows((shuffle){parts, sorted->part_count, rows, sorted->dictionaries}, count, out,
                     err));
    for (part *each = parts; each < end; each++) each->next += each->wanted;
    return SILT_OK;
}

silt_status silt_sorted_rows_take(silt_sorted_rows *sorted, size_t most, silt_array **out,
                                  silt_error *err) {
    TRY(take_rows(sorted, most, out, err));
    /* Giving much memory back takes a while, in which the consumer's threads can work. */
    if (sorted->next == sorted->count) silt_sorted_rows_release(sorted);
    return SILT_OK;
}

void silt_sorted_rows_release(silt_sorted_rows *sorted) {
    silt_array_drop(&sorted->dictionaries);
    for (size_t i = 0; i < sorted->part_count; i++) silt_array_drop(&sorted->parts[i].rows);
    free(sorted->parts);
    silt_block_free(sorted->sources);
    *sorted = (silt_sorted_rows){0};
}
