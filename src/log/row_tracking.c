#include "log/row_tracking.h"

#include "log/features.h"
#include "log/properties.h"
#include "log/stats.h"
#include "log/transaction_state.h"
#include "parquet/read.h"
#include "store/location.h"

#define ID_COLUMN_KEY "delta.rowTracking.materializedRowIdColumnName"
#define VERSION_COLUMN_KEY "delta.rowTracking.materializedRowCommitVersionColumnName"
#define MARK_DOMAIN "delta.rowTracking"
#define MARK_KEY "rowIdHighWaterMark"

static bool is_enabled(const silt_metadata *metadata) {
    return silt_property_flag(metadata, "delta.enableRowTracking");
}

bool silt_row_tracking_columns(const silt_metadata *metadata, silt_row_columns *out) {
    *out = (silt_row_columns){silt_properties_get(metadata->configuration, ID_COLUMN_KEY),
                              silt_properties_get(metadata->configuration, VERSION_COLUMN_KEY)};
    return is_enabled(metadata) && out->id && out->commit_version;
}

silt_status silt_row_column_complete(silt_array **column, int64_t start, const int64_t *positions,
                                     silt_error *err) {
    SCOPED(silt_array_drop) silt_array *stored = MOVE(*column);
    TRY_ALLOC(*column = silt_array_alloc(stored->type, stored->length));
    int64_t *values = (*column)->values;
    for (size_t row = 0; row < stored->length; row++)
        values[row] = silt_array_is_null(stored, row)
                          ? (int64_t)((uint64_t)start + (uint64_t)(positions ? positions[row] : 0))
                          : ((const int64_t *)stored->values)[row];
    return SILT_OK;
}

silt_status silt_row_tracking_name_columns(silt_metadata *metadata, silt_arena *arena,
                                           silt_error *err) {
    static const silt_property prefixes[] = {{ID_COLUMN_KEY, "_row-id-col-"},
                                             {VERSION_COLUMN_KEY, "_row-commit-version-col-"}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (silt_properties_get(metadata->configuration, prefixes[i].key)) continue;
        char uuid[SILT_UUID_SIZE];
        TRY(silt_uuid_new(uuid, err));
        const char *name = silt_arena_format(arena, "%s%s", prefixes[i].value, uuid);
        TRY_ALLOC(name);
        TRY(silt_properties_put(&metadata->configuration, prefixes[i].key, name, arena, err));
    }
    return SILT_OK;
}

/* Gives the add its number of rows, from the file's footer if its statistics lack it. */
static silt_status count_rows(const silt_transaction *transaction, silt_file_action *add,
                              silt_arena *scratch, int64_t *rows, silt_error *err) {
    TRY(silt_stats_read(add, NULL, NULL, 0, scratch, NULL, rows, err));
    if (*rows >= 0) return SILT_OK;
    SCOPED(silt_parquet_drop) silt_parquet_file *file = NULL;
    const char *path;
    TRY(silt_location_from_uri(transaction->root, add->path, scratch, &path, err));
    TRY(silt_parquet_open_sized(transaction->store, path, add->size, &file, err));
    *rows = silt_parquet_row_count(file);
    const char *stats = silt_arena_format(scratch, "{\"numRecords\":%" PRId64 "}", *rows);
    TRY_ALLOC(stats);
    add->stats = silt_bytes_of(stats);
    return SILT_OK;
}

static silt_status read_mark(silt_snapshot *snapshot, int64_t *mark, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const char *configuration = NULL;
    const silt_json *json;
    *mark = -1;
    if (snapshot) TRY(silt_snapshot_domain(snapshot, MARK_DOMAIN, &configuration, err));
    if (!configuration) return SILT_OK;
    TRY(silt_json_parse(silt_bytes_of(configuration), &scratch, &json, err));
    if (silt_json_integer(silt_json_get(json, MARK_KEY), mark) && *mark >= -1) return SILT_OK;
    return silt_fail(err, SILT_CORRUPT, "the log of '%s' holds no valid '" MARK_KEY "'",
                     silt_snapshot_root(snapshot));
}

static silt_status number_add(const silt_transaction *transaction, silt_bytes line, int64_t version,
                              int64_t *mark, silt_arena *scratch, silt_buffer *out,
                              silt_error *err) {
    const silt_json *json;
    silt_file_action add;
    TRY(silt_json_parse(line, scratch, &json, err));
    TRY(silt_file_action_read(json, &transaction->metadata, scratch, &add, err));
    if (!add.has_row_ids) {
        int64_t rows;
        TRY(count_rows(transaction, &add, scratch, &rows, err));
        if (rows >= INT64_MAX - MAX(*mark, 0))
            return silt_fail(err, SILT_UNSUPPORTED,
                             "the table has used up its row ids; copy it to a new table");
        add.has_row_ids = true;
        add.base_row_id = *mark + 1;
        add.default_commit_version = version;
        *mark += rows;
    }
    silt_file_action_write(out, &add, &transaction->metadata);
    silt_buffer_byte(out, '\n');
    return SILT_OK;
}

silt_status silt_row_ids_assign(const silt_transaction *transaction, silt_snapshot *previous,
                                silt_buffer *lines, silt_buffer *header, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    int64_t version = previous ? silt_snapshot_version(previous) + 1 : 0, old_mark;
    TRY(read_mark(previous, &old_mark, err));
    int64_t mark = old_mark;
    silt_bytes rest = silt_buffer_bytes(&transaction->file_lines);
    for (silt_bytes line; (line = silt_next_line(&rest)).size; silt_arena_reset(&scratch)) {
        if (silt_line_is_add(line))
            TRY(number_add(transaction, line, version, &mark, &scratch, lines, err));
        else
            silt_buffer_append(lines, line.data, line.size);
    }
    const char *configuration = silt_arena_format(&scratch, "{\"" MARK_KEY "\":%" PRId64 "}", mark);
    TRY_ALLOC(configuration && !lines->failed);
    if (mark != old_mark) silt_domain_write(header, MARK_DOMAIN, configuration);
    return SILT_OK;
}

silt_status silt_transaction_backfill(silt_transaction *transaction, silt_error *err) {
    if (!transaction->base || transaction->removes_all || !is_enabled(&transaction->metadata) ||
        is_enabled(silt_snapshot_metadata(transaction->base)))
        return SILT_OK;
    const silt_file_list *list;
    TRY(silt_snapshot_files(transaction->base, SILT_FILES_WHOLE, &list, err));
    silt_transaction_read_all(transaction);
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        silt_file_action file = silt_file_list_get(list, i);
        if (file.has_row_ids ||
            silt_interner_find(&transaction->footprint.removed_paths, file.path) >= 0)
            continue;
        file.data_change = false;
        TRY(silt_transaction_log_file(transaction, &file, &transaction->metadata, err));
    }
    return SILT_OK;
}

const silt_type *silt_with_row_columns(const silt_type *stored, silt_row_columns names,
                                       silt_arena *arena) {
    size_t count = stored->field_count;
    silt_field *fields = ARENA_NEW(arena, silt_field, count + 2);
    if (!fields) return NULL;
    memcpy(fields, stored->fields, count * sizeof *fields);
    fields[count++] = (silt_field){names.id, silt_type_of(SILT_TYPE_LONG), true};
    fields[count++] = (silt_field){names.commit_version, silt_type_of(SILT_TYPE_LONG), true};
    return silt_struct_type(arena, fields, count);
}
