/* A wave is encoded column by column. Rows that lie scattered in a segment are first picked out of
 * it, for all the wave's partitions in one go: that reads each stretch of memory once, and only the
 * columns being worked on are ever copied. */
#include "table/write/wave.h"

#include "column/select.h"

/* The rows that a wave wants of one segment, partition after partition. */
typedef struct pick {
    const silt_segment *segment;
    silt_buffer rows;
} pick;

static pick *picks_of(const silt_wave *wave) { return (pick *)wave->picks.data; }
static size_t pick_count(const silt_wave *wave) { return wave->picks.size / sizeof(pick); }

static bool pick_span(silt_wave *wave, silt_span *span) {
    silt_segment *segment = span->segment;
    if (segment->last_wave != wave->number) {
        segment->last_wave = wave->number;
        segment->last_pick = pick_count(wave);
        silt_buffer_append(&wave->picks, &(pick){.segment = segment}, sizeof(pick));
        if (wave->picks.failed) return false;
    }
    silt_buffer *rows = &picks_of(wave)[segment->last_pick].rows;
    span->pick = (uint32_t)segment->last_pick;
    span->picked_first = (uint32_t)(rows->size / sizeof(int32_t));
    silt_buffer_append(rows, segment->order + span->first, span->count * sizeof(int32_t));
    return !rows->failed;
}

bool silt_wave_add(silt_wave *wave, silt_partition *partition, bool is_last) {
    silt_wave_group *groups =
        silt_arena_grow(&wave->arena, wave->groups, wave->group_count, sizeof *groups);
    if (!groups) return false;
    wave->groups = groups;
    silt_wave_group *group = &groups[wave->group_count++];
    *group = (silt_wave_group){partition, partition->waiting, is_last};
    wave->size += group->rows.size;
    wave->follows = MAX(wave->follows, partition->last_wave);
    partition->last_wave = wave->number;
    partition->waiting = (silt_span_list){0};
    if (group->rows.row_count == 0) return true;
    for (silt_span *span = group->rows.first; span; span = span->next)
        if (span->segment->order && !pick_span(wave, span)) return false;
    group->encoded = silt_parquet_group_new(wave->output->plan->layout, group->rows.row_count);
    return group->encoded != NULL;
}

typedef struct column_work {
    const silt_wave *wave;
    size_t stored_column, table_column;
    silt_array **picked; /* One for each pick. */
} column_work;

static void column_work_release(column_work *work) {
    for (size_t i = 0; work->picked && i < pick_count(work->wave); i++)
        silt_array_drop(&work->picked[i]);
    free(work->picked);
}

static silt_status pick_rows(void *context, size_t index, silt_error *err) {
    const column_work *work = context;
    const pick *wanted = &picks_of(work->wave)[index];
    return silt_array_take(wanted->segment->batch->children[work->table_column],
                           (const int32_t *)wanted->rows.data, wanted->rows.size / sizeof(int32_t),
                           &work->picked[index], err);
}

static silt_status encode_chunk(void *context, size_t index, silt_error *err) {
    const column_work *work = context;
    const silt_wave_group *group = &work->wave->groups[index];
    if (!group->encoded) return SILT_OK;
    SCOPED(silt_malloc_drop)
    silt_parquet_part *parts = calloc(group->rows.span_count, sizeof *parts);
    TRY_ALLOC(parts);
    size_t count = 0;
    for (const silt_span *span = group->rows.first; span; span = span->next) {
        const silt_segment *segment = span->segment;
        parts[count++] =
            segment->order
                ? (silt_parquet_part){work->picked[span->pick], span->picked_first, span->count}
                : (silt_parquet_part){segment->batch->children[work->table_column], span->first,
                                      span->count};
    }
    return silt_parquet_group_encode(group->encoded, work->stored_column, parts, count, err);
}

static silt_status encode_column(void *context, size_t index, silt_error *err) {
    const silt_wave *wave = context;
    size_t column = wave->columns[index].index;
    SCOPED(column_work_release)
    column_work work = {wave, column, wave->output->plan->stored_columns[column],
                        calloc(pick_count(wave) + 1, sizeof(silt_array *))};
    TRY_ALLOC(work.picked);
    TRY(silt_parallel_for(pick_count(wave), pick_rows, &work, err));
    return silt_parallel_for(wave->group_count, encode_chunk, &work, err);
}

bool silt_wave_start_encoding(silt_wave *wave) {
    const silt_write_plan *plan = wave->output->plan;
    size_t count = plan->stored_schema->field_count;
    if (!(wave->columns = ARENA_NEW(&wave->arena, silt_sized_item, count))) return false;
    const silt_span *sample = wave->groups[0].rows.first;
    for (size_t i = 0; i < count; i++) {
        wave->columns[i].index = i;
        if (sample)
            wave->columns[i].size =
                silt_array_size(sample->segment->batch->children[plan->stored_columns[i]]);
    }
    silt_sort_largest_first(wave->columns, count);
    return (wave->job = silt_job_start(count, encode_column, wave)) != NULL;
}

static silt_status store_group(void *context, size_t index, silt_error *err) {
    const silt_wave *wave = context;
    silt_wave_group *group = &wave->groups[index];
    return silt_write_output_append(wave->output, &group->partition->output, &group->encoded,
                                    group->is_last, &group->add, &group->file_rows, err);
}

static void release_picks(silt_wave *wave) {
    for (size_t i = 0; i < pick_count(wave); i++) silt_buffer_release(&picks_of(wave)[i].rows);
    silt_buffer_release(&wave->picks);
}

bool silt_wave_start_storing(silt_wave *wave, silt_write_buffer *buffer) {
    release_picks(wave);
    for (size_t i = 0; i < wave->group_count; i++)
        silt_write_buffer_forget(buffer, &wave->groups[i].rows);
    if (!(wave->job = silt_job_start(wave->group_count, store_group, wave))) return false;
    silt_job_hurry(wave->job); /* The disk should work while the next wave is encoded. */
    return true;
}

void silt_wave_drop(silt_wave **wave) {
    silt_wave *dropped = MOVE(*wave);
    if (!dropped) return;
    silt_job_cancel(dropped->job);
    release_picks(dropped);
    for (size_t i = 0; i < dropped->group_count; i++)
        silt_parquet_group_drop(&dropped->groups[i].encoded);
    silt_arena_release(&dropped->arena);
    free(dropped);
}
