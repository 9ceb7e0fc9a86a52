#include "log/checkpoint_sink.h"

#include "base/block.h"
#include "base/pool.h"

enum {
    GROUP_ROWS = 24 << 10,
    GROUP_BYTES = 8 << 20,
    MANY_ROWS = 2 << 10,
    MANY_BYTES = 256 << 10,
    QUEUE_LENGTH = 3
};

typedef struct row_run {
    silt_checkpoint_column column;
    size_t rows;
    silt_array *actions; /* NULL if they are the group's `source`. */
    silt_stored_page *page;
} row_run;

typedef struct row_group {
    silt_buffer runs;
    size_t rows, bytes;
    silt_parquet_source source;
    bool is_held;
    /* Once it is in the queue. */
    const silt_type *schema;
    silt_parquet_group *encoded;
    silt_job *job;
} row_group;

struct silt_checkpoint_sink {
    silt_arena arena;
    const silt_type *schema;
    const silt_parquet_layout *layout;
    silt_parquet_writer *writer;
    row_group gathering;
    row_group queue[QUEUE_LENGTH]; /* A ring of those that are being encoded. */
    size_t oldest;
    row_group holding;       /* Its runs are in reverse. */
    silt_buffer held_groups; /* Pointers to silt_parquet_group, likewise. */
};

static row_run *runs_of(const row_group *group) { return (row_run *)group->runs.data; }
static size_t run_count(const row_group *group) { return group->runs.size / sizeof(row_run); }

static void release_rows(row_run *run) {
    silt_array_drop(&run->actions);
    silt_block_drop(&run->page);
}

static void clear_group(row_group *group) {
    silt_job_cancel(group->job);
    for (size_t i = 0; i < run_count(group); i++) release_rows(&runs_of(group)[i]);
    silt_buffer_release(&group->runs);
    silt_parquet_group_drop(&group->encoded);
    *group = (row_group){0};
}

static silt_status encode_column(void *context, size_t column, silt_error *err) {
    row_group *group = context;
    row_run *runs = runs_of(group);
    size_t count = run_count(group), longest_gap = 0;
    if (group->source.column && runs->column == column)
        return silt_parquet_group_carry(group->encoded, column, &group->source, 1, err);
    for (size_t i = 0; i < count; i++)
        if (runs[i].column != column) longest_gap = MAX(longest_gap, runs[i].rows);
    SCOPED(silt_array_drop)
    silt_array *nulls = silt_array_nulls(group->schema->fields[column].type, longest_gap);
    SCOPED(silt_malloc_drop) silt_parquet_part *parts = calloc(count + 1, sizeof *parts);
    TRY_ALLOC(nulls && parts);
    for (size_t i = 0; i < count; i++)
        parts[group->is_held ? count - 1 - i : i] =
            runs[i].column == column
                ? (silt_parquet_part){runs[i].actions, 0, runs[i].rows, runs[i].page}
                : (silt_parquet_part){nulls, 0, runs[i].rows};
    TRY(silt_parquet_group_encode(group->encoded, column, parts, count, err));
    for (size_t i = 0; i < count; i++)
        if (runs[i].column == column) release_rows(&runs[i]);
    return SILT_OK;
}

/* Waits for the oldest group of the queue, writes or holds it, and gives its place. */
static silt_status make_room(silt_checkpoint_sink *sink, row_group **place, silt_error *err) {
    row_group *group = *place = &sink->queue[sink->oldest];
    sink->oldest = (sink->oldest + 1) % QUEUE_LENGTH;
    TRY(silt_job_finish(MOVE(group->job), err));
    if (group->is_held) {
        silt_buffer_append(&sink->held_groups, (void *)&group->encoded, sizeof(void *));
        TRY_ALLOC(!sink->held_groups.failed);
        group->encoded = NULL;
    } else if (group->rows) {
        TRY(silt_parquet_writer_append(sink->writer, &group->encoded, err));
    }
    clear_group(group);
    return SILT_OK;
}

/* Starts encoding the group, and leaves it empty. */
static silt_status enqueue(silt_checkpoint_sink *sink, row_group *gathered, silt_error *err) {
    row_group *group;
    if (!gathered->rows) return SILT_OK;
    TRY(make_room(sink, &group, err));
    *group = *gathered;
    *gathered = (row_group){0};
    group->is_held = gathered == &sink->holding;
    group->schema = sink->schema;
    TRY_ALLOC(group->encoded = silt_parquet_group_new(sink->layout, group->rows));
    TRY_ALLOC(group->job = silt_job_start(sink->schema->field_count, encode_column, group));
    return SILT_OK;
}

/* Takes over what the run holds. */
static silt_status gather(silt_checkpoint_sink *sink, row_group *group, row_run run,
                          silt_error *err) {
    silt_buffer_append(&group->runs, &run, sizeof run);
    if (group->runs.failed) release_rows(&run);
    TRY_ALLOC(!group->runs.failed);
    group->rows += run.rows;
    group->bytes += run.actions ? silt_array_size(run.actions) : GROUP_BYTES;
    return group->rows >= GROUP_ROWS || group->bytes >= GROUP_BYTES ? enqueue(sink, group, err)
                                                                    : SILT_OK;
}

silt_status silt_checkpoint_sink_open(silt_store *store, const char *path, silt_put_mode mode,
                                      const silt_type *schema, silt_checkpoint_column end,
                                      silt_checkpoint_sink **out, silt_error *err) {
    SCOPED(silt_checkpoint_sink_drop) silt_checkpoint_sink *sink = calloc(1, sizeof *sink);
    TRY_ALLOC(sink && (sink->schema = silt_struct_type(&sink->arena, schema->fields, end)));
    silt_parquet_options options = {.skips_null_counts = true};
    TRY(silt_parquet_layout_new(sink->schema, &options, &sink->arena, &sink->layout, err));
    TRY(silt_parquet_writer_start(store, path, mode, sink->layout, &sink->writer, err));
    *out = MOVE(sink);
    return SILT_OK;
}

const silt_parquet_layout *silt_checkpoint_sink_layout(const silt_checkpoint_sink *sink) {
    return sink->layout;
}

silt_status silt_checkpoint_sink_add(silt_checkpoint_sink *sink, silt_checkpoint_column column,
                                     const silt_array *actions, silt_stored_page *page,
                                     silt_error *err) {
    SCOPED(silt_block_drop) silt_stored_page *owned = page;
    row_group *group = &sink->gathering;
    if (!actions->length) return SILT_OK;
    /* In a row group without the files, readers find the protocol and metadata at little cost. */
    if (group->rows && runs_of(group)->column != column && column <= SILT_CHECKPOINT_REMOVE &&
        (actions->length >= MANY_ROWS || silt_array_size(actions) >= MANY_BYTES))
        TRY(enqueue(sink, group, err));
    return gather(sink, group,
                  (row_run){column, actions->length, silt_array_retain(actions), MOVE(owned)}, err);
}

silt_status silt_checkpoint_sink_hold(silt_checkpoint_sink *sink, const silt_array *adds,
                                      silt_error *err) {
    if (!adds->length) return SILT_OK;
    return gather(sink, &sink->holding,
                  (row_run){SILT_CHECKPOINT_ADD, adds->length, silt_array_retain(adds)}, err);
}

bool silt_checkpoint_sink_would_copy(size_t rows) {
    return rows >= 2 * (size_t)MANY_ROWS && rows <= 2 * (size_t)GROUP_ROWS;
}

silt_status silt_checkpoint_sink_copy(silt_checkpoint_sink *sink, silt_checkpoint_column column,
                                      silt_parquet_source source, size_t rows, silt_error *err) {
    TRY(enqueue(sink, &sink->gathering, err));
    sink->gathering.source = source;
    return gather(sink, &sink->gathering, (row_run){column, rows}, err);
}

static silt_parquet_group **pop_held_group(silt_checkpoint_sink *sink) {
    silt_buffer *held = &sink->held_groups;
    return (silt_parquet_group **)(held->data + (held->size -= sizeof(void *)));
}

silt_status silt_checkpoint_sink_finish(silt_checkpoint_sink *sink, silt_parquet_summary *out,
                                        silt_error *err) {
    /* Held rows that do not fill a group join those before them, or small groups would pile up. */
    for (size_t i = run_count(&sink->holding); i-- > 0;) {
        row_run *run = &runs_of(&sink->holding)[i];
        TRY(silt_checkpoint_sink_add(sink, run->column, run->actions, NULL, err));
        release_rows(run);
    }
    TRY(enqueue(sink, &sink->gathering, err));
    row_group *place;
    for (size_t i = 0; i < QUEUE_LENGTH; i++) TRY(make_room(sink, &place, err));
    while (sink->held_groups.size)
        TRY(silt_parquet_writer_append(sink->writer, pop_held_group(sink), err));
    return silt_parquet_writer_finish(sink->writer, &sink->arena, out, err);
}

void silt_checkpoint_sink_drop(silt_checkpoint_sink **sink) {
    silt_checkpoint_sink *dropped = MOVE(*sink);
    if (!dropped) return;
    for (size_t i = 0; i < QUEUE_LENGTH; i++) clear_group(&dropped->queue[i]);
    clear_group(&dropped->gathering);
    clear_group(&dropped->holding);
    while (dropped->held_groups.size) silt_parquet_group_drop(pop_held_group(dropped));
    silt_buffer_release(&dropped->held_groups);
    silt_parquet_writer_drop(&dropped->writer);
    silt_arena_release(&dropped->arena);
    free(dropped);
}
