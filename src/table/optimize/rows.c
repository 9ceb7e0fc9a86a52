#include "table/optimize/rows.h"

#include "log/row_tracking.h"
#include "query/operator.h"
#include "table/scan/scan.h"

enum { ROW_ID, ROW_VERSION, ROW_COLUMNS };

silt_status silt_file_set_scan(silt_store *store, const silt_file_set *set,
                               const silt_scan_request *request, silt_stream **out,
                               silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_scan_task *tasks = ARENA_NEW(&arena, silt_scan_task, set->count);
    TRY_ALLOC(tasks);
    for (size_t i = 0; i < set->count; i++) tasks[i].file = set->files[i];
    const silt_scan_spec *spec;
    silt_scan *scan;
    TRY(silt_scan_spec_make(set->root, set->metadata, false, request, &arena, &spec, err));
    TRY(silt_scan_of_tasks(store, NULL, spec, tasks, set->count, &arena, &scan, err));
    return silt_scan_run(scan, out, err);
}

/* The table as if its hidden columns were its last ones; NULL when memory runs out. */
static const silt_metadata *showing_row_columns(const silt_metadata *metadata, silt_arena *arena) {
    silt_row_columns names;
    if (!silt_row_tracking_columns(metadata, &names)) return metadata;
    silt_metadata *wider = ARENA_NEW(arena, silt_metadata, 1);
    if (!wider) return NULL;
    *wider = *metadata;
    wider->schema = silt_with_row_columns(metadata->schema, names, arena);
    return wider->schema ? wider : NULL;
}

typedef struct tracked_rows {
    silt_operator base;
    const silt_file_action *files;
} tracked_rows;

static silt_status next_tracked(silt_stream *stream, silt_array **out, silt_error *err) {
    tracked_rows *self = (tracked_rows *)stream;
    SCOPED(silt_array_drop) silt_array *read = NULL;
    *out = NULL;
    TRY(self->base.input->next(self->base.input, &read, err));
    if (!read) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *batch = silt_batch_reshape(read, stream->schema);
    TRY_ALLOC(batch);
    silt_array **places = read->children + batch->child_count;
    silt_array **hidden = batch->children + batch->child_count - ROW_COLUMNS;
    const int32_t *tasks = places[SILT_POSITION_TASK]->values;
    const silt_file_action *file = read->length ? &self->files[*tasks] : NULL;
    if (file && file->has_row_ids) {
        TRY(silt_row_column_complete(&hidden[ROW_ID], file->base_row_id,
                                     places[SILT_POSITION_ROW]->values, err));
        TRY(silt_row_column_complete(&hidden[ROW_VERSION], file->default_commit_version, NULL,
                                     err));
    }
    *out = MOVE(batch);
    return SILT_OK;
}

silt_status silt_moved_rows_read(silt_store *store, const silt_file_set *set,
                                 const silt_file_options *options, silt_stream **out,
                                 silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_file_set wider = *set;
    TRY_ALLOC(wider.metadata = showing_row_columns(set->metadata, &arena));
    silt_scan_request request = {.zone = options->zone,
                                 .progress = options->progress,
                                 .with_positions = wider.metadata != set->metadata};
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(silt_file_set_scan(store, &wider, &request, &rows, err));
    if (request.with_positions) {
        const silt_type *schema =
            silt_struct_type(&arena, rows->schema->fields, wider.metadata->schema->field_count);
        TRY_ALLOC(schema);
        tracked_rows *self = silt_operator_new(sizeof *self, next_tracked, &rows, &arena);
        TRY_ALLOC(self);
        self->base.stream.schema = schema;
        self->files = set->files;
    }
    *out = MOVE(rows);
    return SILT_OK;
}

silt_status silt_moved_rows_write(silt_store *store, const char *root,
                                  const silt_metadata *metadata, silt_stream *rows,
                                  const silt_file_options *options, silt_arena *arena,
                                  silt_file_action **adds, size_t *count, silt_error *err) {
    const silt_metadata *wider = showing_row_columns(metadata, arena);
    TRY_ALLOC(wider);
    silt_file_options moving = *options;
    moving.matching = SILT_BY_NAME_EXACT;
    moving.rows_are_checked = true;
    moving.hidden_count = wider == metadata ? 0 : ROW_COLUMNS;
    silt_written_files written;
    TRY(silt_write_data(store, root, wider, rows, &moving, arena, &written, err));
    *adds = (silt_file_action *)written.adds;
    *count = written.count;
    for (size_t i = 0; i < written.count; i++) (*adds)[i].data_change = false;
    return SILT_OK;
}
