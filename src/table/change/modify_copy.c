#include "table/change/modify_copy.h"

#include "column/builder.h"
#include "log/row_tracking.h"
#include "log/stats.h"
#include "store/location.h"

#define FEED_FOLDER "_change_data"

typedef struct copied_rows {
    silt_stream stream; /* The table's columns, and perhaps a change type or a row id. */
    const silt_row_copy *copy;
    silt_stream *source;
    silt_value_reader values;
    silt_array *unpaired; /* Rows that were found, and have not met their values yet. */
    silt_array *waiting;  /* The rows after an update, while those before it go first. */
} copied_rows;

static void release_rows(copied_rows *rows) {
    silt_array_drop(&rows->unpaired);
    silt_array_drop(&rows->waiting);
    silt_value_reader_release(&rows->values);
    silt_stream_drop(&rows->source);
}

static size_t table_width(const silt_row_copy *copy) {
    return copy->setup->metadata->schema->field_count;
}

/* A new version has no use for the values that it replaces. */
static bool is_read(const silt_row_copy *copy, size_t column) {
    return copy->purpose != SILT_NEW_VERSIONS || !copy->changed[column];
}

static size_t task_of(const silt_array *found) {
    return (size_t)silt_array_value(silt_position_column(found, SILT_POSITION_TASK), 0).integer;
}

static silt_status make_row_ids(const silt_row_copy *copy, const silt_array *found,
                                silt_array **out, silt_error *err) {
    const silt_file_action *file = &copy->tasks[task_of(found)].file;
    const silt_array *stored = found->children[found->child_count - SILT_POSITION_COLUMNS - 1];
    const int64_t *positions = silt_position_column(found, SILT_POSITION_ROW)->values;
    *out = silt_array_retain(stored);
    return file->has_row_ids ? silt_row_column_complete(out, file->base_row_id, positions, err)
                             : SILT_OK;
}

/* The rows that were found, with `values` in the changed columns unless it is NULL. */
static silt_status assemble(const copied_rows *rows, const silt_array *found,
                            const silt_array *values, const char *change_type, silt_array **out,
                            silt_error *err) {
    const silt_row_copy *copy = rows->copy;
    SCOPED(silt_array_drop) silt_array *batch = silt_array_new(rows->stream.schema, found->length);
    TRY_ALLOC(batch);
    size_t width = table_width(copy);
    for (size_t i = 0, next_found = 0, next_value = 0; i < width; i++) {
        bool is_new = values && copy->changed[i];
        batch->children[i] = silt_array_retain(is_new ? values->children[next_value++]
                                                      : found->children[next_found]);
        next_found += is_read(copy, i);
    }
    silt_value label = {.bytes = silt_bytes_of(change_type)};
    if (change_type)
        TRY(silt_array_repeat_value(silt_type_of(SILT_TYPE_STRING), &label, found->length,
                                    &batch->children[width], err));
    else if (batch->child_count > width)
        TRY(make_row_ids(copy, found, &batch->children[width], err));
    *out = MOVE(batch);
    return SILT_OK;
}

/* The scan sizes a batch by the old values, if it reads them at all, and the new may be far wider.
 * So `*found` is cut to one batch of those, and the rest waits. */
static silt_status take_values(copied_rows *rows, silt_array **found, silt_array **out,
                               silt_error *err) {
    TRY(silt_value_reader_take_some(&rows->values, (*found)->length, out, err));
    size_t count = (*out)->length, left = (*found)->length - count;
    if (left == 0) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *whole = MOVE(*found);
    TRY_ALLOC(*found = silt_array_slice(whole, 0, count));
    TRY_ALLOC(rows->unpaired = silt_array_slice(whole, count, left));
    return SILT_OK;
}

static silt_status next_rows(silt_stream *stream, silt_array **out, silt_error *err) {
    copied_rows *rows = (copied_rows *)stream;
    const silt_row_copy *copy = rows->copy;
    if ((*out = MOVE(rows->waiting))) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *found = MOVE(rows->unpaired);
    if (!found) TRY(rows->source->next(rows->source, &found, err));
    if (!found) return SILT_OK;
    if (copy->purpose == SILT_FEED_DELETES) return assemble(rows, found, NULL, "delete", out, err);
    if (copy->purpose == SILT_FEED_INSERTS) return assemble(rows, found, NULL, "insert", out, err);

    const silt_value_queue *queue = copy->values[task_of(found)];
    if (rows->values.queue != queue) {
        silt_value_reader_release(&rows->values);
        rows->values = (silt_value_reader){queue};
    }
    SCOPED(silt_array_drop) silt_array *values = NULL;
    TRY(take_values(rows, &found, &values, err));
    if (copy->purpose == SILT_NEW_VERSIONS) return assemble(rows, found, values, NULL, out, err);
    TRY(assemble(rows, found, values, "update_postimage", &rows->waiting, err));
    return assemble(rows, found, NULL, "update_preimage", out, err);
}

/* Adds a last column, and keeps statistics to the first `indexed` leaves or those that are named.
 */
static silt_status add_column(silt_metadata *metadata, silt_field added, size_t indexed,
                              silt_arena *arena, silt_error *err) {
    static const char COUNT_KEY[] = "delta.dataSkippingNumIndexedCols";
    size_t width = metadata->schema->field_count, count = 0;
    silt_properties old = metadata->configuration;
    silt_field *fields = ARENA_NEW(arena, silt_field, width + 1);
    silt_property *properties = ARENA_NEW(arena, silt_property, old.count + 1);
    const char *indexed_text = silt_arena_format(arena, "%zu", indexed);
    TRY_ALLOC(fields && properties && indexed_text);
    memcpy(fields, metadata->schema->fields, width * sizeof *fields);
    fields[width] = added;
    TRY_ALLOC(metadata->schema = silt_struct_type(arena, fields, width + 1));
    properties[count++] = (silt_property){COUNT_KEY, indexed_text};
    for (size_t i = 0; i < old.count; i++)
        if (!silt_name_equal(old.items[i].key, COUNT_KEY)) properties[count++] = old.items[i];
    metadata->configuration = (silt_properties){properties, count};
    return SILT_OK;
}

/* The table as the new files hold it. */
static silt_status extend(const silt_row_copy *copy, silt_arena *arena, silt_metadata *out,
                          silt_error *err) {
    *out = *copy->setup->metadata;
    if (copy->purpose != SILT_NEW_VERSIONS)
        return add_column(out, (silt_field){"_change_type", silt_type_of(SILT_TYPE_STRING), true},
                          0, arena, err);
    silt_row_columns hidden;
    if (!silt_row_tracking_columns(out, &hidden)) return SILT_OK;
    const silt_field_path *indexed;
    size_t count;
    TRY(silt_stats_columns(out, arena, &indexed, &count, err));
    return add_column(out, (silt_field){hidden.id, silt_type_of(SILT_TYPE_LONG), true}, count,
                      arena, err);
}

static silt_status open_source(const silt_row_copy *copy, const silt_metadata *stored,
                               silt_stream **out, silt_error *err) {
    const silt_modify_setup *setup = copy->setup;
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const char **names = ARENA_NEW(&arena, const char *, stored->schema->field_count);
    TRY_ALLOC(names);
    silt_names columns = {names};
    for (size_t i = 0; i < stored->schema->field_count; i++)
        if (i == table_width(copy) || is_read(copy, i))
            names[columns.count++] = stored->schema->fields[i].name;
    silt_scan_request request = {&columns, .zone = setup->files.zone, .with_positions = true};
    const silt_scan_spec *spec;
    TRY(silt_scan_spec_make(setup->root, stored, false, &request, &arena, &spec, err));
    silt_scan *scan;
    TRY(silt_scan_of_tasks(setup->store, NULL, spec, copy->tasks, copy->task_count, &arena, &scan,
                           err));
    return silt_scan_run(scan, out, err);
}

/* Turns the actions of files that were written as a table of their own into the table's. */
static silt_status as_change_files(silt_written_files *files, silt_arena *arena, silt_error *err) {
    silt_file_action *actions = ARENA_NEW(arena, silt_file_action, files->count);
    TRY_ALLOC(actions);
    for (size_t i = 0; i < files->count; i++) {
        const silt_file_action *add = &files->adds[i];
        const char *path = silt_arena_format(arena, FEED_FOLDER "/%.*s", BYTES_ARGS(add->path));
        TRY_ALLOC(path);
        actions[i] = (silt_file_action){SILT_FILE_CDC, silt_bytes_of(path), add->partition_values,
                                        add->size};
    }
    files->adds = actions;
    return SILT_OK;
}

silt_status silt_copy_rows(const silt_row_copy *copy, silt_arena *arena, silt_written_files *out,
                           silt_error *err) {
    const silt_modify_setup *setup = copy->setup;
    *out = (silt_written_files){0};
    if (copy->task_count == 0) return SILT_OK;
    bool is_feed = copy->purpose != SILT_NEW_VERSIONS;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_metadata written;
    TRY(extend(copy, &scratch, &written, err));
    const char *folder =
        is_feed ? silt_location_join(&scratch, setup->root, FEED_FOLDER) : setup->root;
    TRY_ALLOC(folder);

    SCOPED(release_rows) copied_rows rows = {{written.schema, next_rows}, copy};
    TRY(open_source(copy, is_feed ? setup->metadata : &written, &rows.source, err));
    silt_file_options options = setup->files;
    options.matching = SILT_BY_POSITION_STORE;
    options.rows_are_checked = true;
    TRY(silt_write_data(setup->store, folder, &written, &rows.stream, &options, arena, out, err));
    silt_status status = is_feed ? as_change_files(out, arena, err) : SILT_OK;
    if (status != SILT_OK) silt_discard_written(setup->store, folder, out->adds, out->count);
    return status;
}

void silt_discard_written(silt_store *store, const char *root, const silt_file_action *files,
                          size_t count) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const char **paths = ARENA_NEW(&scratch, const char *, count);
    size_t found = 0;
    for (size_t i = 0; paths && i < count; i++)
        found +=
            silt_location_from_uri(root, files[i].path, &scratch, &paths[found], NULL) == SILT_OK;
    if (found > 0) silt_store_discard(store, root, (silt_names){paths, found});
}
