#include "table/optimize/cluster_places.h"

#include "base/block.h"
#include "base/pool.h"
#include "column/select.h"
#include "column/sort.h"
#include "table/define/column_paths.h"

enum { MOST_RANK_BITS = 12, PLACE_BITS = 63, BUCKET_BITS = 8, FEWEST_BUCKETED_ROWS = 1 << 16 };

silt_status silt_placer_init(silt_placer *out, const silt_optimize_task *task, silt_error *err) {
    size_t count = task->column_count;
    *out = (silt_placer){task, .bits = (unsigned)MIN(PLACE_BITS / count, (size_t)MOST_RANK_BITS)};
    silt_field *fields = ARENA_NEW(&out->arena, silt_field, count);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < count; i++) {
        fields[i] = *silt_field_at(task->input.metadata->schema, task->columns[i]);
        fields[i].nullable = true;
    }
    const silt_type *keys = silt_struct_type(&out->arena, fields, count);
    TRY_ALLOC(keys);
    return silt_builder_init(&out->sample.rows, keys, err);
}

void silt_placer_release(silt_placer *self) {
    for (size_t i = 0; i < SILT_MAX_ZORDER_COLUMNS; i++)
        silt_sort_keys_release(&self->rankings[i].keys);
    silt_sampler_release(&self->sample);
    silt_arena_release(&self->arena);
}

static silt_status keys_of(const silt_placer *self, const silt_array *batch,
                           const silt_field_path *paths, const silt_array *dictionaries,
                           silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop)
    silt_array *keys = silt_array_new(self->sample.rows.type, batch->length);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < keys->child_count; i++) {
        TRY_ALLOC(keys->children[i] = silt_batch_field(batch, paths[i]));
        TRY(silt_held_decode(dictionaries, paths[i].steps[0], &keys->children[i], err));
    }
    *out = MOVE(keys);
    return SILT_OK;
}

silt_status silt_placer_sample(silt_placer *self, const silt_array *batch,
                               const silt_field_path *paths, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *keys = NULL;
    TRY(keys_of(self, batch, paths, NULL, &keys, err));
    return silt_sampler_add(&self->sample, keys, err);
}

silt_status silt_placer_rank(silt_placer *self, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *keys = NULL;
    TRY(silt_builder_finish(&self->sample.rows, &keys, err));
    for (size_t i = 0; keys->length && i < keys->child_count; i++)
        TRY(silt_ranking_make(keys->children[i], self->bits, &self->arena, &self->rankings[i],
                              err));
    return SILT_OK;
}

typedef struct placing {
    const silt_placer *placer;
    const silt_array *keys;
    int64_t *places;
} placing;

static silt_status place_some(void *context, size_t index, silt_error *err) {
    const placing *job = context;
    const silt_placer *self = job->placer;
    size_t first = index * SILT_CURVE_POINTS;
    size_t count = MIN(job->keys->length - first, (size_t)SILT_CURVE_POINTS);
    SCOPED(silt_array_drop) silt_array *keys = silt_array_slice(job->keys, first, count);
    TRY_ALLOC(keys);
    silt_curve_axis axes[SILT_MAX_ZORDER_COLUMNS];
    for (size_t i = 0; i < keys->child_count; i++)
        TRY(silt_rank_values(&self->rankings[i], keys->children[i], axes[i], err));
    silt_curve_places(self->task->curve, axes, keys->child_count, self->bits, count,
                      job->places + first);
    return SILT_OK;
}

silt_status silt_placer_place(const silt_placer *self, const silt_array *batch,
                              const silt_array *dictionaries, int64_t *out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *keys = NULL;
    TRY(keys_of(self, batch, self->task->columns, dictionaries, &keys, err));
    return silt_parallel_for((batch->length + SILT_CURVE_POINTS - 1) / SILT_CURVE_POINTS,
                             place_some, &(placing){self, keys, out}, err);
}

/* Places spread evenly, so their high bits deal the rows to buckets that are sorted one by one.
 * That takes a fraction of the memory of one sort. */
typedef struct sorting {
    const silt_placer *placer;
    const silt_held_rows *held;
    size_t *first_rows; /* Of each batch. */
    silt_array *places;
    int32_t *positions;
    size_t starts[(1 << BUCKET_BITS) + 1];
} sorting;

static void sorting_release(sorting *job) {
    free(job->first_rows);
    silt_array_drop(&job->places);
    silt_block_free(job->positions);
}

static silt_status place_batch(void *context, size_t index, silt_error *err) {
    const sorting *job = context;
    return silt_placer_place(job->placer, silt_held_batches(job->held)[index],
                             job->held->dictionaries,
                             (int64_t *)job->places->values + job->first_rows[index], err);
}

static void deal(sorting *job, unsigned bucket_bits) {
    const int64_t *places = job->places->values;
    size_t shift = job->placer->bits * job->placer->task->column_count - bucket_bits;
    size_t count = job->places->length, next[1 << BUCKET_BITS];
    for (size_t row = 0; row < count; row++) job->starts[(places[row] >> shift) + 1]++;
    for (size_t i = 0; i < COUNT_OF(next); i++) job->starts[i + 1] += next[i] = job->starts[i];
    for (size_t row = 0; row < count; row++)
        job->positions[next[places[row] >> shift]++] = (int32_t)row;
}

static silt_status sort_bucket(void *context, size_t index, silt_error *err) {
    const sorting *job = context;
    int32_t *positions = job->positions + job->starts[index];
    size_t count = job->starts[index + 1] - job->starts[index];
    SCOPED(silt_array_drop) silt_array *places = NULL;
    SCOPED(silt_sort_keys_release) silt_sort_keys keys = {0};
    SCOPED(silt_block_drop) int32_t *order = NULL;
    TRY(silt_array_take(job->places, positions, count, &places, err));
    TRY(silt_sort_keys_encode(&keys, (const silt_array *const *)&places, NULL, 1, count, err));
    silt_array_drop(&places);
    TRY(silt_sort_rows(&keys, &order, err));
    for (size_t i = 0; i < count; i++) order[i] = positions[order[i]];
    memcpy(positions, order, count * sizeof *order);
    return SILT_OK;
}

silt_status silt_placer_sort(const silt_placer *self, const silt_held_rows *held, int32_t **out,
                             silt_error *err) {
    size_t batch_count = silt_held_batch_count(held), count = held->row_count;
    SCOPED(sorting_release)
    sorting job = {self, held, calloc(batch_count + 1, sizeof(size_t)),
                   silt_array_alloc(silt_type_of(SILT_TYPE_LONG), count),
                   silt_block_alloc(count * sizeof(int32_t))};
    TRY_ALLOC(job.first_rows && job.places && job.positions);
    for (size_t i = 0; i < batch_count; i++)
        job.first_rows[i + 1] = job.first_rows[i] + silt_held_batches(held)[i]->length;
    TRY(silt_parallel_for(batch_count, place_batch, &job, err));
    unsigned bucket_bits = count < FEWEST_BUCKETED_ROWS ? 0 : BUCKET_BITS;
    deal(&job, bucket_bits);
    TRY(silt_parallel_for((size_t)1 << bucket_bits, sort_bucket, &job, err));
    *out = MOVE(job.positions);
    return SILT_OK;
}
