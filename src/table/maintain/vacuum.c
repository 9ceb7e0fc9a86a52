/* The folder is listed first and the log read afterwards, so a file that is committed meanwhile is
 * kept. One that is not committed yet is kept by its age. */
#include "table/maintain/vacuum.h"

#include "base/system.h"
#include "log/features.h"
#include "log/history.h"
#include "log/properties.h"
#include "table/maintain/vacuum_files.h"
#include "table/maintain/vacuum_walk.h"

#define MILLIS_PER_HOUR 3600000.0

typedef struct vacuum {
    const silt_vacuum_request *request;
    silt_arena *arena;
    silt_snapshot *latest;
    int64_t started_millis, table_retention, retention;
    silt_interner retired; /* Of a lite run. */
    silt_vacuum_tree tree;
    size_t *emptied; /* For each folder, how many of its entries go. */
    const char **doomed;
    size_t doomed_count;
    int64_t doomed_bytes;
} vacuum;

static void vacuum_release(vacuum *run) {
    silt_snapshot_drop(&run->latest);
    silt_interner_release(&run->retired);
}

static silt_status refresh(vacuum *run, silt_error *err) {
    silt_snapshot *newer;
    TRY(silt_snapshot_refresh(run->latest, &newer, err));
    silt_snapshot_drop(&run->latest);
    run->latest = newer;
    return SILT_OK;
}

/* Reads the latest version, and checks the request against it. */
static silt_status catch_up(vacuum *run, silt_error *err) {
    const silt_vacuum_request *request = run->request;
    TRY(refresh(run, err));
    const silt_metadata *metadata = silt_snapshot_metadata(run->latest);
    TRY(silt_check_writable(silt_snapshot_protocol(run->latest), metadata, err));
    run->retention = run->table_retention =
        silt_property_millis(metadata, "delta.deletedFileRetentionDuration");
    if (!request->has_retention) return SILT_OK;
    if (!(request->retention_hours >= 0))
        return silt_fail_as(err, SILT_INVALID, "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE",
                            "the retention is %g hours; give 0 or more", request->retention_hours);
    run->retention =
        (int64_t)MIN(request->retention_hours * MILLIS_PER_HOUR, (double)run->started_millis);
    if (run->retention >= run->table_retention || request->skips_retention_check) return SILT_OK;
    return silt_fail_as(
        err, SILT_INVALID, "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
        "a retention of %g hours is below the table's %g, and could delete files that are being "
        "read or written; give a longer one or, if nothing else uses the table, switch the check "
        "off (SQL: SET spark.databricks.delta.retentionDurationCheck.enabled = false; Python: "
        "enforce_retention_duration=False)",
        request->retention_hours, (double)run->table_retention / MILLIS_PER_HOUR);
}

static int64_t cutoff(const vacuum *run) { return run->started_millis - run->retention; }

static silt_status find_needed(const vacuum *run, silt_needed_files *needed, silt_error *err) {
    TRY(silt_needed_add_version(needed, run->latest, err));
    TRY(silt_needed_add_history(needed, run->latest, cutoff(run), err));
    for (size_t i = 0; i < run->request->kept_version_count; i++) {
        SCOPED(silt_snapshot_drop) silt_snapshot *kept = NULL;
        silt_as_of as_of = {SILT_AT_VERSION, run->request->kept_versions[i]};
        TRY(silt_snapshot_open(silt_snapshot_store(run->latest), needed->root, as_of, &kept, err));
        TRY(silt_needed_add_version(needed, kept, err));
    }
    return SILT_OK;
}

static bool is_candidate(const vacuum *run, const silt_entry *file) {
    return run->request->is_lite ? silt_interner_find(&run->retired, silt_bytes_of(file->name)) >= 0
                                 : file->modified_millis <= cutoff(run);
}

static silt_status choose(vacuum *run, silt_error *err) {
    SCOPED(silt_needed_release)
    silt_needed_files needed = {silt_snapshot_root(run->latest), run->tree.has_links};
    TRY(find_needed(run, &needed, err));
    run->doomed = NULL;
    run->doomed_count = 0;
    run->doomed_bytes = 0;
    TRY_ALLOC(run->emptied = ARENA_NEW(run->arena, size_t, run->tree.count));
    for (size_t i = 0; i < run->tree.count; i++) {
        silt_listing files = run->tree.folders[i].files;
        for (size_t n = 0; n < files.count; n++) {
            const silt_entry *file = &files.entries[n];
            if (!is_candidate(run, file) || silt_is_needed(&needed, file->name)) continue;
            TRY_ALLOC(run->doomed = silt_arena_grow(run->arena, run->doomed, run->doomed_count,
                                                    sizeof *run->doomed));
            run->doomed[run->doomed_count++] = file->name;
            run->doomed_bytes += file->size;
            run->emptied[i]++;
        }
    }
    return SILT_OK;
}

/* A folder that stays does no harm: a writer may just have put a file in it. */
static void remove_emptied_folders(vacuum *run) {
    silt_store *store = silt_snapshot_store(run->latest);
    for (size_t i = run->tree.count; !store->has_no_folders && i-- > 1;) {
        const silt_vacuum_folder *folder = &run->tree.folders[i];
        if (run->emptied[i] && run->emptied[i] == folder->entry_count &&
            store->ops->remove_folder(store, folder->location, NULL) == SILT_OK)
            run->emptied[folder->parent]++;
    }
}

static silt_status record(const vacuum *run, silt_operation operation, silt_error *err) {
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    operation.always_commit = true;
    TRY(silt_transaction_begin(silt_snapshot_store(run->latest), silt_snapshot_root(run->latest),
                               run->latest, &transaction, err));
    return silt_transaction_commit(transaction, &operation, NULL, err);
}

static silt_status record_start(const vacuum *run, silt_error *err) {
    const silt_vacuum_request *request = run->request;
    silt_property parameters[] = {
        {"retentionCheckEnabled", request->skips_retention_check ? "false" : "true"},
        {"defaultRetentionMillis", silt_arena_format(run->arena, "%" PRId64, run->table_retention)},
        {"specifiedRetentionMillis", silt_arena_format(run->arena, "%" PRId64, run->retention)}};
    TRY_ALLOC(parameters[1].value && parameters[2].value);
    silt_metric metrics[] = {{"numFilesToDelete", (int64_t)run->doomed_count},
                             {"sizeOfDataToDelete", run->doomed_bytes}};
    silt_operation start = {SILT_VACUUM_START,
                            {parameters, COUNT_OF(parameters) - !request->has_retention},
                            metrics,
                            COUNT_OF(metrics),
                            .extras = request->extras};
    start.extras.app_count = 0; /* An application has come no further until the end. */
    return record(run, start, err);
}

static silt_status record_end(vacuum *run, bool is_complete, silt_error *err) {
    silt_property status = {"status", is_complete ? "COMPLETED" : "FAILED"};
    silt_metric metrics[] = {{"numDeletedFiles", (int64_t)run->doomed_count},
                             {"numVacuumedDirectories", (int64_t)run->tree.count}};
    silt_operation end = {
        SILT_VACUUM_END, {&status, 1}, metrics, COUNT_OF(metrics), .extras = run->request->extras};
    if (!is_complete) end.metric_count = end.extras.app_count = 0;
    TRY(refresh(run, err));
    return record(run, end, err);
}

/* A RESTORE that came before VACUUM START has brought files back; one after it is refused. */
static silt_status remove_unneeded(vacuum *run, silt_error *err) {
    int64_t chosen_at = silt_snapshot_version(run->latest);
    TRY(catch_up(run, err));
    if (silt_snapshot_version(run->latest) > chosen_at + 1) TRY(choose(run, err));
    return silt_store_remove_all(silt_snapshot_store(run->latest),
                                 (silt_names){run->doomed, run->doomed_count}, err);
}

static silt_status delete_files(vacuum *run, silt_error *err) {
    TRY(record_start(run, err));
    silt_status status = remove_unneeded(run, err);
    if (status != SILT_OK) {
        record_end(run, false, NULL);
        return status;
    }
    remove_emptied_folders(run);
    return record_end(run, true, err);
}

silt_status silt_vacuum(silt_snapshot *table, const silt_vacuum_request *request, silt_arena *arena,
                        silt_names *out, silt_error *err) {
    SCOPED(vacuum_release)
    vacuum run = {request, arena, silt_snapshot_retain(table), silt_now_millis()};
    TRY(catch_up(&run, err));
    if (request->is_lite) TRY(silt_retired_files(run.latest, &run.retired, err));
    TRY(silt_vacuum_walk(run.latest, request->is_lite ? &run.retired : NULL, &request->progress,
                         arena, &run.tree, err));
    TRY(catch_up(&run, err));
    TRY(choose(&run, err));
    if (!request->is_dry_run && (run.doomed_count || request->logs_idle_run))
        TRY(delete_files(&run, err));
    silt_texts_sort(run.doomed, run.doomed_count);
    size_t root_size = strlen(silt_snapshot_root(table));
    for (size_t i = 0; i < run.doomed_count; i++)
        run.doomed[i] += root_size + (run.doomed[i][root_size] == '/');
    *out = (silt_names){run.doomed, run.doomed_count};
    return SILT_OK;
}
