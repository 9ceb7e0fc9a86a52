/* Turns collected changes into new files, and hands those to a transaction. */
#include "base/system.h"
#include "log/properties.h"
#include "table/change/modify_state.h"

silt_status silt_keep_written(const silt_modify_setup *setup, silt_buffer *kept,
                              const silt_file_action *files, size_t count, silt_error *err) {
    silt_buffer_append(kept, files, count * sizeof *files);
    if (kept->failed) silt_discard_written(setup->store, setup->root, files, count);
    TRY_ALLOC(!kept->failed);
    return SILT_OK;
}

/* The files that were finished are noted after a failure too, so that they are removed. */
static silt_status apply_to_files(silt_modify *modify, silt_error *err) {
    silt_status status = silt_modify_apply_to_files(modify, err);
    for (size_t i = 0; i < modify->file_count; i++) {
        silt_edited_file *file = modify->files[i];
        silt_arena_adopt(&modify->actions, &file->arena);
        if (file->rewritten.row_count == 0) continue;
        silt_status kept =
            silt_keep_written(&modify->setup, &modify->written, &file->rewritten.add, 1, err);
        if (kept != SILT_OK) status = kept;
    }
    return status;
}

static silt_status copy_rows(silt_modify *modify, silt_copy_purpose purpose, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_scan_task *tasks = ARENA_NEW(&scratch, silt_scan_task, modify->file_count);
    const silt_value_queue **values =
        ARENA_NEW(&scratch, const silt_value_queue *, modify->file_count);
    TRY_ALLOC(tasks && values);
    silt_row_copy copy = {&modify->setup, purpose, tasks, 0, modify->changed, values};
    for (size_t i = 0; i < modify->file_count; i++) {
        const silt_edited_file *file = modify->files[i];
        silt_scan_task task = {
            file->action, .chosen = purpose == SILT_FEED_DELETES ? file->deleted : file->updated};
        if (silt_vector_count(task.chosen) == 0) continue;
        if (purpose == SILT_NEW_VERSIONS && !file->moves_updated) continue;
        task.file.vector = NULL; /* It hides none of the chosen rows. */
        values[copy.task_count] = &file->values;
        tasks[copy.task_count++] = task;
    }
    silt_written_files files;
    TRY(silt_copy_rows(&copy, &modify->actions, &files, err));
    return silt_keep_written(&modify->setup, &modify->written, files.adds, files.count, err);
}

static bool has_feed(const silt_modify_setup *setup) {
    return silt_property_flag(setup->metadata, "delta.enableChangeDataFeed");
}

bool silt_modify_feeds_deletes(const silt_modify_setup *setup) {
    return has_feed(setup) && !setup->writes_vectors;
}

/* Readers work out from the log alone which rows a vector or a removed file took away. But change
 * files stand for their whole commit, so of those who share one, all write them if any might. */
static bool needs_change_files(const silt_modify *modify) {
    if (!has_feed(&modify->setup)) return false;
    if (modify->setup.is_shared && silt_modify_feeds_deletes(&modify->setup)) return true;
    for (size_t i = 0; i < modify->file_count; i++) {
        const silt_edited_file *file = modify->files[i];
        if (file->fate == SILT_FATE_REWRITTEN || silt_vector_count(file->updated) > 0) return true;
    }
    return false;
}

static void count_file(const silt_edited_file *file, silt_modify_metrics *metrics) {
    int64_t updated = (int64_t)silt_vector_count(file->updated);
    bool had_vector = file->action.vector != NULL;
    metrics->deleted_rows += (int64_t)silt_vector_count(file->deleted);
    metrics->updated_rows += updated;
    metrics->removed_vectors += had_vector;
    if (file->fate == SILT_FATE_VECTOR) {
        metrics->added_vectors++;
        metrics->updated_vectors += had_vector;
        return;
    }
    metrics->removed_files++;
    metrics->removed_bytes += file->action.size;
    metrics->copied_rows += file->remaining_rows - (file->moves_updated ? 0 : updated);
}

static silt_status gather_result(const silt_modify *modify, silt_arena *arena,
                                 silt_modify_result *out, silt_error *err) {
    silt_retired_file *retired = ARENA_NEW(arena, silt_retired_file, modify->file_count);
    *out = (silt_modify_result){
        .written = (const silt_file_action *)silt_buffer_copy(&modify->written, arena),
        .written_count = modify->written.size / sizeof(silt_file_action),
        .retired = retired,
        .retired_count = modify->file_count};
    TRY_ALLOC(retired && out->written);
    for (size_t i = 0; i < modify->file_count; i++) {
        const silt_edited_file *file = modify->files[i];
        retired[i] =
            (silt_retired_file){file->action,
                                {silt_buffer_copy(&file->vector, arena), file->vector.size},
                                file->row_count,
                                file->row_count - file->remaining_rows};
        TRY_ALLOC(retired[i].vector.data);
        count_file(file, &out->metrics);
    }
    for (size_t i = 0; i < out->written_count; i++) {
        bool is_data = out->written[i].kind == SILT_FILE_ADD;
        out->metrics.change_files += !is_data;
        out->metrics.added_files += is_data;
        out->metrics.added_bytes += is_data ? out->written[i].size : 0;
    }
    return SILT_OK;
}

silt_status silt_modify_finish(silt_modify *modify, silt_arena *arena, silt_modify_result *out,
                               silt_error *err) {
    int64_t start = silt_now_millis();
    TRY(apply_to_files(modify, err));
    TRY(copy_rows(modify, SILT_NEW_VERSIONS, err));
    if (needs_change_files(modify)) {
        TRY(copy_rows(modify, SILT_FEED_DELETES, err));
        TRY(copy_rows(modify, SILT_FEED_UPDATES, err));
    }
    TRY(gather_result(modify, arena, out, err));
    out->metrics.rewrite_millis = silt_now_millis() - start;
    silt_arena_adopt(arena, &modify->actions);
    modify->written.size = 0;
    return SILT_OK;
}

silt_status silt_modify_feed_inserts(const silt_modify_setup *setup, const silt_file_action *adds,
                                     size_t count, silt_arena *arena, silt_written_files *out,
                                     silt_error *err) {
    silt_scan_task *tasks = ARENA_NEW(arena, silt_scan_task, count);
    TRY_ALLOC(tasks);
    for (size_t i = 0; i < count; i++) tasks[i].file = adds[i];
    return silt_copy_rows(&(silt_row_copy){setup, SILT_FEED_INSERTS, tasks, count}, arena, out,
                          err);
}

static silt_status feed_inserts(silt_transaction *transaction, const silt_file_options *options,
                                int64_t *change_files, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_file_action *adds;
    size_t count;
    TRY(silt_transaction_added(transaction, &scratch, &adds, &count, err));
    silt_modify_setup setup = silt_modify_setup_of(transaction, options);
    silt_written_files files;
    TRY(silt_modify_feed_inserts(&setup, adds, count, &scratch, &files, err));
    *change_files += (int64_t)files.count;
    return silt_write_stage(transaction, files.adds, files.count, err);
}

silt_status silt_modify_stage(silt_transaction *transaction, const silt_file_options *options,
                              silt_modify_result *result, silt_error *err) {
    int64_t *change_files = &result->metrics.change_files;
    silt_status status =
        *change_files ? feed_inserts(transaction, options, change_files, err) : SILT_OK;
    if (status != SILT_OK) {
        silt_discard_written(silt_transaction_store(transaction),
                             silt_transaction_root(transaction), result->written,
                             result->written_count);
        return status;
    }
    TRY(silt_write_stage(transaction, result->written, result->written_count, err));
    return silt_modify_retire(transaction, result, err);
}

silt_status silt_modify_retire(silt_transaction *transaction, const silt_modify_result *result,
                               silt_error *err) {
    for (size_t i = 0; i < result->retired_count; i++) {
        const silt_retired_file *old = &result->retired[i];
        TRY(old->vector.size ? silt_transaction_set_vector(transaction, &old->file, old->row_count,
                                                           old->vector, old->cardinality, err)
                             : silt_transaction_remove(transaction, &old->file, true, err));
    }
    return SILT_OK;
}
