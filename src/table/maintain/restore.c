#include "table/maintain/restore.h"

#include "base/interner.h"
#include "log/adopt.h"
#include "log/column_mapping.h"
#include "log/properties.h"
#include "log/schema_json.h"
#include "table/define/identity.h"
#include "table/maintain/repair.h"

/* What the table has given out or promised since, which must outlast the restore. */
static silt_status keep_properties(const silt_metadata *current, silt_arena *arena,
                                   silt_metadata *metadata, silt_error *err) {
    static const char *const keys[] = {"delta.columnMapping.maxColumnId",
                                       "delta.requireCheckpointProtectionBeforeVersion"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        int64_t value = silt_property_integer(current, keys[i]);
        if (value > MAX(silt_property_integer(metadata, keys[i]), 0))
            TRY(silt_properties_put_integer(&metadata->configuration, keys[i], value, arena, err));
    }
    return SILT_OK;
}

/* An identity value is never given out twice, so a high-water mark does not go back. */
static silt_status keep_identity_mark(const silt_field *current, silt_arena *arena,
                                      silt_field *field, silt_error *err) {
    if (!silt_field_is_identity(field) || !silt_field_is_identity(current)) return SILT_OK;
    silt_identity old, new;
    TRY(silt_identity_read(field, &old, err));
    TRY(silt_identity_read(current, &new, err));
    if (!new.has_mark || new.start != old.start || new.step != old.step ||
        (old.has_mark && (old.step > 0 ? old.mark >= new.mark : old.mark <= new.mark)))
        return SILT_OK;
    TRY_ALLOC(silt_field_annotate_json(arena, field, SILT_IDENTITY_MARK_KEY,
                                       silt_json_get(current->metadata, SILT_IDENTITY_MARK_KEY)));
    return SILT_OK;
}

static silt_status keep_identity_marks(const silt_type *current, silt_arena *arena,
                                       silt_metadata *metadata, silt_error *err) {
    size_t count = metadata->schema->field_count;
    silt_field *fields =
        (silt_field *)silt_arena_copy(arena, metadata->schema->fields, count * sizeof *fields);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < count; i++) {
        if (!silt_field_is_identity(&fields[i])) continue;
        ptrdiff_t found = silt_type_find_physical(current, silt_field_physical_name(&fields[i]));
        if (found >= 0) TRY(keep_identity_mark(&current->fields[found], arena, &fields[i], err));
    }
    TRY_ALLOC(metadata->schema = silt_struct_type(arena, fields, count));
    return SILT_OK;
}

/* A file with another vector is another file. */
static silt_bytes key_of(const silt_file_action *file, silt_buffer *key) {
    key->size = 0;
    silt_buffer_append(key, file->path.data, file->path.size);
    if (file->vector)
        silt_buffer_format(key, "%c%c%.*s@%" PRId64, '\0', file->vector->storage,
                           BYTES_ARGS(file->vector->path_or_data), file->vector->offset);
    return silt_buffer_bytes(key);
}

/* Appends to `out` the silt_file_action of each file that `version` has and `other` lacks. */
static silt_status subtract(silt_snapshot *version, silt_snapshot *other, silt_buffer *out,
                            silt_error *err) {
    SCOPED(silt_interner_release) silt_interner others = {0};
    SCOPED(silt_buffer_release) silt_buffer key = {0};
    const silt_file_list *list;
    TRY(silt_snapshot_files(other, SILT_FILES_WHOLE, &list, err));
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        silt_file_action file = silt_file_list_get(list, i);
        TRY_ALLOC(silt_interner_add(&others, key_of(&file, &key)) >= 0);
    }
    TRY(silt_snapshot_files(version, SILT_FILES_WHOLE, &list, err));
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        silt_file_action file = silt_file_list_get(list, i);
        if (silt_interner_find(&others, key_of(&file, &key)) < 0)
            silt_buffer_append(out, &file, sizeof file);
    }
    TRY_ALLOC(!key.failed && !out->failed);
    return SILT_OK;
}

static silt_status remove_newer(silt_transaction *transaction, silt_snapshot *table,
                                silt_snapshot *target, silt_restore_result *out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer difference = {0};
    TRY(subtract(table, target, &difference, err));
    const silt_file_action *files = (const silt_file_action *)difference.data;
    for (size_t i = 0; i < difference.size / sizeof *files; i++) {
        TRY(silt_transaction_remove(transaction, &files[i], true, err));
        out->removed_files++;
        out->removed_bytes += files[i].size;
    }
    return SILT_OK;
}

static silt_status add_older(silt_transaction *transaction, silt_snapshot *table,
                             silt_snapshot *target, bool ignores_missing, silt_restore_result *out,
                             silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer difference = {0};
    TRY(subtract(target, table, &difference, err));
    silt_file_action *files = (silt_file_action *)difference.data;
    size_t count = difference.size / sizeof *files;
    if (count) TRY(silt_transaction_exclude_vacuum(transaction, target, err));
    const char **missing;
    TRY(silt_find_missing(table, files, count, true, &scratch, &missing, err));
    for (size_t i = 0; i < count; i++) {
        if (missing[i] && ignores_missing) continue;
        if (missing[i])
            return silt_fail(
                err, SILT_NOT_FOUND,
                "version %" PRId64
                " needs '%s', which is gone, perhaps by VACUUM; restore a newer version",
                silt_snapshot_version(target), missing[i]);
        files[i].data_change = true;
        TRY(silt_transaction_add(transaction, &files[i], SILT_FILE_EXISTING, err));
        out->restored_files++;
        out->restored_bytes += files[i].size;
    }
    return SILT_OK;
}

static silt_status commit(silt_transaction *transaction, const silt_restore_request *request,
                          int64_t version, silt_arena *arena, silt_restore_result *result,
                          silt_error *err) {
    silt_property parameter = {"version", silt_arena_format(arena, "%" PRId64, version)};
    TRY_ALLOC(parameter.value);
    silt_metric metrics[] = {{"tableSizeAfterRestore", result->table_bytes},
                             {"numOfFilesAfterRestore", result->table_files},
                             {"numRemovedFiles", result->removed_files},
                             {"numRestoredFiles", result->restored_files},
                             {"removedFilesSize", result->removed_bytes},
                             {"restoredFilesSize", result->restored_bytes}};
    silt_operation operation = {
        "RESTORE", {&parameter, 1}, metrics, COUNT_OF(metrics), .extras = request->extras};
    TRY(silt_transaction_commit(transaction, &operation, &result->version, err));
    if (silt_transaction_was_repeat(transaction)) *result = (silt_restore_result){result->version};
    return SILT_OK;
}

silt_status silt_restore(silt_snapshot *table, const silt_restore_request *request,
                         silt_restore_result *out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *target = NULL;
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    silt_store *store = silt_snapshot_store(table);
    const char *root = silt_snapshot_root(table);
    TRY(silt_transaction_begin(store, root, table, &transaction, err));
    TRY(silt_snapshot_open(store, root, request->as_of, &target, err));
    int64_t version = silt_snapshot_version(target);
    if (version >= silt_snapshot_version(table))
        return silt_fail_as(err, SILT_INVALID, "DELTA_CANNOT_RESTORE_TABLE_VERSION",
                            "cannot restore version %" PRId64
                            ", as the table is at version %" PRId64 "; give an older one",
                            version, silt_snapshot_version(table));

    const silt_metadata *current = silt_snapshot_metadata(table);
    silt_metadata metadata = *silt_snapshot_metadata(target);
    TRY(keep_properties(current, &arena, &metadata, err));
    TRY(keep_identity_marks(current->schema, &arena, &metadata, err));
    silt_transaction_read_all(transaction);
    TRY(silt_transaction_adopt(transaction, target, &metadata, err));
    *out = (silt_restore_result){0};
    TRY(remove_newer(transaction, table, target, out, err));
    TRY(add_older(transaction, table, target, request->ignores_missing_files, out, err));
    const silt_file_list *before;
    TRY(silt_snapshot_files(table, SILT_FILES_WHOLE, &before, err));
    out->table_files =
        (int64_t)silt_file_list_count(before) - out->removed_files + out->restored_files;
    out->table_bytes = silt_file_list_total_size(before) - out->removed_bytes + out->restored_bytes;
    return commit(transaction, request, version, &arena, out, err);
}
