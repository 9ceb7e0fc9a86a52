#include "table/scan/rows.h"
#include "base/block.h"
#include "base/pool.h"
#include "base/settings.h"
#include "column/builder.h"
#include "column/select.h"
#include "log/deletion_vector.h"

enum {
    MOST_ROWS = 128 << 10,
    MANY_COLUMNS = 256, /* A scan may then have room for only one group at a time. */
    SHORT_COLUMN = 512 << 10,
    LIMIT_SHARE = 16,
    FEWEST_PARALLEL_ROWS = 2048 /* Below this, sharing columns out costs more than it saves. */
};

struct silt_scan_rows {
    silt_arena arena;
    const silt_scan_file *file;
    const silt_scan_group *group;
    const silt_row_range *ranges; /* Those not yet passed. */
    size_t range_count;
    size_t position, step;
    silt_parquet_reader **readers; /* For each column; opened on first need. */
};

/* The stretch being read. */
typedef struct stretch {
    silt_scan_rows *rows;
    size_t first, count;
    uint8_t *keep;     /* The rows still standing; NULL while that is all. */
    silt_array *batch; /* Those rows, in the columns read so far. */
    const silt_scan_stage *stage;
} stretch;

static void release_stretch(stretch *at) {
    silt_block_drop(&at->keep);
    silt_array_drop(&at->batch);
}

static void close_readers(silt_scan_rows *rows) {
    for (size_t i = 0; rows->readers && i < rows->file->spec->source->field_count; i++)
        silt_parquet_reader_drop(&rows->readers[i]);
}

void silt_scan_rows_drop(silt_scan_rows **pointer) {
    silt_scan_rows *rows = MOVE(*pointer);
    if (!rows) return;
    close_readers(rows);
    silt_arena_release(&rows->arena);
    free(rows);
}

/* Between stretches every column holds on to a page and a dictionary. For many short columns that
 * is more than the rows, whereas one stretch frees each column's as soon as it is read. */
static bool is_best_whole(const silt_scan_file *file, const silt_scan_group *group) {
    size_t column_count = 0;
    for (size_t i = 0; i < file->spec->stage_count; i++)
        column_count += file->spec->stages[i].column_count;
    return group->row_count <= MOST_ROWS && group->size <= column_count * SHORT_COLUMN &&
           group->size <= silt_memory_limit() / LIMIT_SHARE / silt_thread_count();
}

/* Stretches of equal length, so that no batch is a sliver. */
static size_t choose_step(const silt_scan_file *file, const silt_scan_group *group,
                          size_t batch_size) {
    size_t longest = MIN(batch_size / (group->size / group->row_count + 1) + 1, MOST_ROWS);
    if (file->spec->stage_count == 1 && file->spec->limit < longest)
        return MAX(file->spec->limit, MIN(longest, FEWEST_PARALLEL_ROWS));
    if (is_best_whole(file, group)) return group->row_count;
    size_t stretches = (group->row_count + longest - 1) / longest;
    return (group->row_count + stretches - 1) / stretches;
}

silt_status silt_scan_rows_open(const silt_scan_file *file, const silt_scan_group *group,
                                size_t batch_size, silt_scan_rows **out, silt_error *err) {
    SCOPED(silt_scan_rows_drop) silt_scan_rows *rows = malloc(sizeof *rows);
    TRY_ALLOC(rows);
    *rows = (silt_scan_rows){
        .file = file, .group = group, .step = choose_step(file, group, batch_size)};
    TRY_ALLOC(rows->readers =
                  ARENA_NEW(&rows->arena, silt_parquet_reader *, file->spec->source->field_count));
    TRY(silt_scan_file_ranges(file, group, &rows->arena, &rows->ranges, &rows->range_count, err));
    *out = MOVE(rows);
    return SILT_OK;
}

bool silt_scan_rows_is_done(const silt_scan_rows *rows) { return rows->range_count == 0; }

/* Takes the next rows off the ranges. */
static silt_status begin_stretch(silt_scan_rows *rows, stretch *at, silt_error *err) {
    at->first = MAX(rows->position, rows->ranges->first);
    size_t end = at->first + rows->step, touched = 1;
    while (touched < rows->range_count && rows->ranges[touched].first < end) touched++;
    rows->position = end = MIN(end, rows->ranges[touched - 1].end);
    at->count = end - at->first;
    if (touched > 1) {
        TRY_ALLOC(at->keep = silt_bitmap_new(at->count, true));
        for (const silt_row_range *range = rows->ranges; range + 1 < rows->ranges + touched;
             range++)
            silt_bitmap_fill(at->keep, range->end - at->first, range[1].first - range->end, false);
    }
    size_t passed = touched - (end < rows->ranges[touched - 1].end);
    rows->ranges += passed;
    rows->range_count -= passed;
    return SILT_OK;
}

static silt_status apply_vectors(stretch *at, silt_error *err) {
    const silt_scan_file *file = at->rows->file;
    const silt_vector *only = file->only ? file->only : file->task.chosen;
    if (!file->hidden && !only) return SILT_OK;
    uint64_t first = at->rows->group->first_row + at->first;
    uint8_t *visible = silt_bitmap_new(at->count, !only);
    TRY_ALLOC(visible);
    if (only) silt_vector_mark(only, first, at->count, visible, true);
    if (file->hidden) silt_vector_mark(file->hidden, first, at->count, visible, false);
    if (at->keep) silt_bitmap_and(visible, at->keep, at->count);
    silt_block_free(at->keep);
    at->keep = visible;
    return SILT_OK;
}

static silt_status read_column(void *context, size_t index, silt_error *err) {
    const stretch *at = context;
    const silt_scan_file *file = at->rows->file;
    size_t column = at->stage->columns[index];
    silt_array **out = &at->batch->children[column];
    if (file->constants[column])
        return silt_array_repeat(file->constants[column], 0, at->batch->length, out, err);
    silt_parquet_reader **reader = &at->rows->readers[column];
    if (!*reader) {
        const silt_parquet_column *stored =
            silt_parquet_field(file->stored, (size_t)file->spec->columns[column].stored);
        bool may_code = at->stage->condition != NULL;
        TRY(silt_parquet_reader_open(stored, at->rows->group->number, may_code, reader, err));
    }
    return silt_parquet_read(*reader, at->first, at->count, at->keep, out, err);
}

static silt_status read_stage(stretch *at, silt_error *err) {
    size_t columns = at->stage->column_count;
    bool is_wide = columns >= MANY_COLUMNS && at->count >= FEWEST_PARALLEL_ROWS / 8;
    if (is_wide || (at->count >= FEWEST_PARALLEL_ROWS && columns > 1))
        return silt_parallel_for(at->stage->column_count, read_column, at, err);
    for (size_t i = 0; i < at->stage->column_count; i++) TRY(read_column(at, i, err));
    return SILT_OK;
}

static silt_status apply_condition(stretch *at, silt_error *err) {
    const silt_scan_spec *spec = at->rows->file->spec;
    SCOPED(silt_block_drop) uint8_t *matches = NULL;
    TRY(silt_expr_select(at->stage->condition, at->batch, &matches, err));
    size_t kept = silt_bitmap_count(matches, 0, at->batch->length);
    if (kept == at->batch->length) return SILT_OK;
    at->batch->length = kept;
    if (kept == 0) return SILT_OK;

    for (size_t i = 0; i < at->batch->child_count; i++) {
        SCOPED(silt_array_drop) silt_array *whole = MOVE(at->batch->children[i]);
        if (whole && spec->columns[i].last_use > at->stage - spec->stages)
            TRY(silt_array_filter(whole, matches, &at->batch->children[i], err));
    }
    if (at->keep)
        silt_bitmap_narrow(at->keep, at->count, matches);
    else
        at->keep = MOVE(matches);
    return SILT_OK;
}

static silt_status make_positions(const stretch *at, silt_array **columns, silt_error *err) {
    size_t length = at->batch->length;
    silt_value task = {.integer = (int64_t)at->rows->file->task.index};
    TRY(silt_array_repeat_value(silt_type_of(SILT_TYPE_INTEGER), &task, length,
                                &columns[SILT_POSITION_TASK], err));
    TRY_ALLOC(columns[SILT_POSITION_ROW] = silt_array_alloc(silt_type_of(SILT_TYPE_LONG), length));
    int64_t *positions = columns[SILT_POSITION_ROW]->values;
    int64_t first = (int64_t)(at->rows->group->first_row + at->first);
    if (at->keep)
        silt_bitmap_positions_from(at->keep, at->count, first, positions);
    else
        for (size_t i = 0; i < length; i++) positions[i] = first + (int64_t)i;
    return SILT_OK;
}

static silt_status gather_output(const stretch *at, silt_array **out, silt_error *err) {
    const silt_scan_spec *spec = at->rows->file->spec;
    SCOPED(silt_array_drop) silt_array *batch = silt_array_new(spec->output, at->batch->length);
    TRY_ALLOC(batch);
    for (size_t i = 0; i < spec->output_count; i++)
        TRY(silt_array_decode(at->batch->children[spec->output_columns[i]], &batch->children[i],
                              err));
    if (spec->has_positions) TRY(make_positions(at, batch->children + spec->output_count, err));
    *out = MOVE(batch);
    return SILT_OK;
}

static silt_status read_stretch(silt_scan_rows *rows, silt_array **batch, silt_error *err) {
    const silt_scan_spec *spec = rows->file->spec;
    SCOPED(release_stretch) stretch at = {rows};
    *batch = NULL;
    TRY(begin_stretch(rows, &at, err));
    TRY(apply_vectors(&at, err));
    size_t kept = at.keep ? silt_bitmap_count(at.keep, 0, at.count) : at.count;
    if (kept == at.count) silt_block_drop(&at.keep);
    TRY_ALLOC(at.batch = silt_array_new(spec->source, kept));
    for (at.stage = spec->stages; at.batch->length > 0; at.stage++) {
        TRY(read_stage(&at, err));
        if (!at.stage->condition) return gather_output(&at, batch, err);
        TRY(apply_condition(&at, err));
    }
    return SILT_OK;
}

silt_status silt_scan_rows_next(silt_scan_rows *rows, silt_array **batch, silt_error *err) {
    for (silt_scan_rows before = *rows;; *rows = before) {
        silt_error caught;
        silt_status status = read_stretch(rows, batch, &caught);
        if (status == SILT_OK) return SILT_OK;
        before.step = silt_parquet_retry_rows(status, before.step);
        if (before.step == 0) return silt_error_forward(&caught, err);
        close_readers(rows);
    }
}
