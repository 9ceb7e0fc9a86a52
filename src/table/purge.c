#include "table/purge.h"

#include "base/pool.h"
#include "base/settings.h"
#include "table/rewrite.h"

typedef struct purged_file {
    silt_file_action old;
    silt_rewritten_file new;
    silt_arena arena;
} purged_file;

typedef struct purging {
    silt_arena arena;
    silt_transaction *transaction;
    const silt_rewrite_plan *plan;
    purged_file *files; /* Those of the round at hand. */
    silt_write_totals added, removed;
} purging;

static void purging_release(purging *purge) {
    silt_transaction_drop(&purge->transaction);
    silt_arena_release(&purge->arena);
}

static silt_status rewrite_file(void *context, size_t index, silt_error *err) {
    const purging *purge = context;
    purged_file *file = &purge->files[index];
    SCOPED(silt_rewrite_drop) silt_rewrite *rewrite = NULL;
    silt_rewritten_file result;
    TRY(silt_rewrite_open(purge->plan, &file->old, &rewrite, err));
    TRY(silt_rewrite_finish(rewrite, &file->arena, &result, err));
    file->new = result;
    return SILT_OK;
}

static silt_status stage_file(purging *purge, purged_file *file, silt_error *err) {
    if (file->new.row_count > 0) {
        file->new.add.data_change = false;
        TRY(silt_transaction_add(purge->transaction, &file->new.add, SILT_FILE_WRITTEN, err));
        purge->added.files++;
        purge->added.bytes += file->new.add.size;
    }
    purge->removed.files++;
    purge->removed.bytes += file->old.size;
    return silt_transaction_remove(purge->transaction, &file->old, false, err);
}

static silt_status run_round(purging *purge, size_t count, silt_error *err) {
    silt_status status = silt_parallel_for(count, rewrite_file, purge, err);
    /* Even after a failure the transaction must learn of every new file, to remove it. */
    for (size_t i = 0; i < count; i++) {
        silt_status staged = stage_file(purge, &purge->files[i], status == SILT_OK ? err : NULL);
        if (status == SILT_OK) status = staged;
        silt_arena_release(&purge->files[i].arena);
    }
    return status;
}

static silt_status commit(purging *purge, silt_error *err) {
    silt_property parameters[] = {{"predicate", "[]"}, {"applyPurge", "true"}};
    silt_metric metrics[] = {{"numAddedFiles", purge->added.files},
                             {"numAddedBytes", purge->added.bytes},
                             {"numRemovedFiles", purge->removed.files},
                             {"numRemovedBytes", purge->removed.bytes},
                             {"numDeletionVectorsRemoved", purge->removed.files}};
    silt_operation operation = {.name = "REORG",
                                .parameters = {parameters, COUNT_OF(parameters)},
                                .metrics = metrics,
                                .metric_count = COUNT_OF(metrics)};
    return silt_transaction_commit(purge->transaction, &operation, NULL, err);
}

silt_status silt_purge_vectors(silt_snapshot *table, const silt_progress *progress,
                               silt_error *err) {
    silt_store *store = silt_snapshot_store(table);
    const char *root = silt_snapshot_root(table);
    SCOPED(purging_release) purging purge = {0};
    const silt_file_list *list;
    TRY(silt_transaction_begin(store, root, table, &purge.transaction, err));
    TRY(silt_snapshot_files(table, SILT_FILES_WHOLE, &list, err));
    silt_file_options options = silt_file_options_for(purge.transaction, NULL);
    TRY(silt_rewrite_plan_new(store, root, silt_snapshot_metadata(table), &options, &purge.arena,
                              &purge.plan, err));
    /* A file for each thread at a time bounds the memory, and leaves moments to cancel in. */
    size_t width = silt_thread_count(), total = silt_file_list_count(list);
    TRY_ALLOC(purge.files = ARENA_NEW(&purge.arena, purged_file, width));
    for (size_t next = 0; next < total;) {
        TRY(silt_progress_report(progress, "files", next, total, err));
        size_t count = 0;
        for (; next < total && count < width; next++) {
            silt_file_action file = silt_file_list_get(list, next);
            if (file.vector) purge.files[count++] = (purged_file){.old = file};
        }
        TRY(run_round(&purge, count, err));
    }
    return commit(&purge, err);
}
