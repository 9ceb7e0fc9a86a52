/* Gathering a transaction's file actions. */
#include "log/features.h"
#include "log/properties.h"
#include "log/stats.h"
#include "log/transaction_state.h"
#include "store/location.h"

enum { VECTOR_FILE_SIZE = 2 << 20 };

silt_status silt_transaction_log_file(silt_transaction *transaction, const silt_file_action *action,
                                      const silt_metadata *layout, silt_error *err) {
    silt_buffer *lines = &transaction->file_lines;
    size_t start = lines->size;
    silt_file_action_write(lines, action, layout);
    silt_buffer_byte(lines, '\n');
    TRY_ALLOC(!lines->failed);
    if (!silt_utf8_is_valid((silt_bytes){lines->data + start, lines->size - start})) {
        lines->size = start;
        return silt_fail(err, SILT_BAD_VALUE,
                         "the name or a partition value of '%.*s' is not UTF-8, so the log cannot "
                         "hold it; rename it",
                         BYTES_ARGS(action->path));
    }
    transaction->file_line_count++;
    return SILT_OK;
}

static silt_status add_line(silt_transaction *transaction, const silt_file_action *action,
                            const silt_metadata *layout, silt_error *err) {
    TRY(silt_transaction_log_file(transaction, action, layout, err));
    int sign = action->kind == SILT_FILE_ADD ? 1 : action->kind == SILT_FILE_REMOVE ? -1 : 0;
    transaction->file_gain += sign;
    transaction->may_add_live_path |= __builtin_add_overflow(
        transaction->size_gain, sign * action->size, &transaction->size_gain);
    transaction->footprint.changes_data |= action->data_change;
    return SILT_OK;
}

/* The file goes if the commit fails. */
static silt_status own(silt_transaction *transaction, const char *location, silt_error *err) {
    const char *copy = silt_arena_text(&transaction->arena, location);
    if (copy) silt_buffer_append(&transaction->written, (const void *)&copy, sizeof copy);
    if (copy && !transaction->written.failed) return SILT_OK;
    silt_store_discard(transaction->store, transaction->existing_folder,
                       (silt_names){&location, 1});
    return silt_no_memory(err);
}

silt_status silt_transaction_add(silt_transaction *transaction, const silt_file_action *add,
                                 silt_file_origin origin, silt_error *err) {
    if (origin == SILT_FILE_WRITTEN) {
        const char *path;
        TRY(silt_location_from_uri(transaction->root, add->path, &transaction->arena, &path, err));
        TRY(own(transaction, path, err));
    }
    transaction->may_add_live_path |= origin == SILT_FILE_EXISTING && transaction->base;
    silt_file_action action = *add;
    action.data_change &= add->kind != SILT_FILE_CDC;
    return add_line(transaction, &action, &transaction->metadata, err);
}

silt_status silt_transaction_added(silt_transaction *transaction, silt_arena *arena,
                                   const silt_file_action **adds, size_t *count, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_file_action *found = NULL;
    silt_bytes rest = silt_buffer_bytes(&transaction->file_lines);
    *count = 0;
    for (silt_bytes line; (line = silt_next_line(&rest)).size; silt_arena_reset(&scratch)) {
        if (!silt_line_is_add(line)) continue;
        const silt_json *json;
        silt_file_action add;
        TRY(silt_json_parse(line, &scratch, &json, err));
        TRY(silt_file_action_read(json, &transaction->metadata, arena, &add, err));
        if (silt_interner_find(&transaction->footprint.removed_paths, add.path) >= 0) continue;
        TRY_ALLOC(found = silt_arena_grow(arena, found, *count, sizeof add));
        found[(*count)++] = add;
    }
    *adds = found;
    return SILT_OK;
}

silt_status silt_transaction_check_removable(const silt_transaction *transaction, silt_error *err) {
    if (!transaction->base ||
        !silt_property_flag(silt_snapshot_metadata(transaction->base), "delta.appendOnly"))
        return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_CANNOT_MODIFY_APPEND_ONLY",
                        "'%s' allows only appends, as its property delta.appendOnly is true; "
                        "append instead, or set that property to false",
                        transaction->root);
}

static silt_status add_remove(silt_transaction *transaction, silt_file_action file,
                              bool data_change, silt_error *err) {
    file.kind = SILT_FILE_REMOVE;
    file.time_millis = silt_now_millis();
    file.data_change = data_change;
    /* Spark wants the row count of any file that has a vector. */
    if (!file.vector) file.stats.size = 0;
    return add_line(transaction, &file, silt_snapshot_metadata(transaction->base), err);
}

silt_status silt_transaction_remove(silt_transaction *transaction, const silt_file_action *file,
                                    bool data_change, silt_error *err) {
    if (data_change) TRY(silt_transaction_check_removable(transaction, err));
    silt_interner *removed = &transaction->footprint.removed_paths;
    if (!transaction->base || transaction->removes_all ||
        silt_interner_find(removed, file->path) >= 0)
        return silt_fail(err, SILT_INVALID, "'%.*s' is not in the table, or is removed twice",
                         BYTES_ARGS(file->path));
    TRY_ALLOC(silt_interner_add(removed, file->path) >= 0);
    return add_remove(transaction, *file, data_change, err);
}

silt_status silt_transaction_remove_all(silt_transaction *transaction, int64_t *files,
                                        int64_t *bytes, silt_error *err) {
    *files = *bytes = 0;
    if (!transaction->base || transaction->removes_all) return SILT_OK;
    TRY(silt_transaction_check_removable(transaction, err));
    const silt_file_list *list;
    TRY(silt_snapshot_files(transaction->base, SILT_FILES_WHOLE, &list, err));
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        silt_file_action file = silt_file_list_get(list, i);
        if (silt_interner_find(&transaction->footprint.removed_paths, file.path) < 0)
            TRY(add_remove(transaction, file, true, err));
    }
    transaction->removes_all = transaction->footprint.reads_whole_table = true;
    *files = (int64_t)silt_file_list_count(list);
    *bytes = silt_file_list_total_size(list);
    return SILT_OK;
}

silt_status silt_transaction_store_vectors(silt_transaction *transaction, silt_error *err) {
    silt_vector_pack *pack = &transaction->vectors;
    if (!pack->contents.size) return SILT_OK;
    silt_vector_descriptor any = {'u', silt_bytes_of(pack->name)};
    const char *path;
    TRY(silt_vector_location(transaction->root, &any, &transaction->arena, &path, err));
    TRY(own(transaction, path, err));
    TRY(silt_store_put(transaction->store, path, SILT_PUT_FRESH, silt_buffer_bytes(&pack->contents),
                       err));
    pack->contents.size = 0;
    return SILT_OK;
}

silt_status silt_transaction_set_vector(silt_transaction *transaction, const silt_file_action *file,
                                        int64_t row_count, silt_bytes encoded, int64_t cardinality,
                                        silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    if (!silt_protocol_has(&transaction->protocol, "deletionVectors"))
        return silt_fail_as(err, SILT_INVALID, "DELTA_ADDING_DELETION_VECTORS_DISALLOWED",
                            "'%s' has no deletion vectors; set delta.enableDeletionVectors to true",
                            transaction->root);
    TRY(silt_transaction_remove(transaction, file, true, err));
    if (cardinality >= row_count) return SILT_OK;

    silt_vector_descriptor vector;
    silt_file_action add = *file;
    TRY(silt_vector_pack_add(&transaction->vectors, encoded, cardinality, &vector, err));
    TRY(silt_stats_widen(&add, row_count, &scratch, err));
    add.data_change = true;
    add.vector = &vector;
    TRY(add_line(transaction, &add, &transaction->metadata, err));
    transaction->footprint.writes_vectors = true;
    return transaction->vectors.contents.size < VECTOR_FILE_SIZE
               ? SILT_OK
               : silt_transaction_store_vectors(transaction, err);
}
