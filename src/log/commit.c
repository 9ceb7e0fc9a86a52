/* Publishing a transaction. The order keeps every row safe: the data files' names are made durable;
 * the log is listed from the version that was read, since a free name alone may be one that cleanup
 * has freed; only then is the commit put, if absent. A remote table is then seen to be still there.
 * All else that follows is a shortcut for readers. */
#include "log/checkpoint.h"
#include "log/cleanup.h"
#include "log/manifest.h"
#include "log/properties.h"
#include "log/snapshot_state.h"
#include "log/transaction_state.h"
#include "store/location.h"

/* A put that failed may have landed, and trying the next version would then commit the rows twice.
 * The text holds the transaction's id, so the file tells whose it is. SILT_EXISTS is another's. */
static silt_status settle_put(silt_transaction *transaction, const char *log, const char *path,
                              const silt_draft *draft, const silt_error *failure, silt_error *err) {
    silt_store *store = transaction->store;
    if (strcmp(failure->class_name, SILT_STORAGE_REFUSED) == 0) {
        transaction->may_have_landed = false;
        return silt_error_forward(failure, err);
    }
    SCOPED(silt_buffer_release) silt_buffer found = {0};
    silt_status status = silt_store_read_all(store, path, &found, NULL);
    if (status == SILT_OK && !silt_draft_is(draft, silt_buffer_bytes(&found))) {
        transaction->may_have_landed = false;
        return silt_fail(err, SILT_EXISTS, "'%s' is another writer's", path);
    }
    if (status == SILT_OK) {
        if (strcmp(failure->class_name, SILT_SYNC_FAILED) != 0 &&
            store->ops->sync_folder(store, log, NULL) == SILT_OK)
            return SILT_OK;
    } else if (!store->is_remote && (status == SILT_NOT_FOUND || failure->status == SILT_EXISTS)) {
        transaction->may_have_landed = false; /* Only a request over a network can still arrive. */
        return silt_error_forward(failure, err);
    }
    return silt_fail_as(err, SILT_IO, SILT_COMMIT_UNKNOWN,
                        "%s; the commit may still have landed, so look for the txnId %s in the "
                        "table's history before trying again",
                        failure->message, transaction->id);
}

/* The table may have been dropped since its log was listed, and a local upload makes the folder
 * anew. Once begun, the upload lies in the log and shares its fate, so one look now is enough. */
static silt_status check_still_there(const silt_snapshot *previous, silt_error *err) {
    if (!silt_location_is_local(previous->root)) return SILT_OK;
    silt_status status = silt_snapshot_check_stamp(previous, err);
    if (status != SILT_NOT_FOUND && status != SILT_CONFLICT) return status;
    return silt_fail(err, SILT_EXISTS,
                     "version %" PRId64 " of '%s' is no longer the commit that was read",
                     previous->version, previous->root);
}

/* SILT_EXISTS says that the log has moved on from `previous`, which is NULL for a new table. */
static silt_status put_commit(silt_transaction *transaction, const silt_snapshot *previous,
                              const silt_draft *draft, silt_error *err) {
    silt_store *store = transaction->store;
    const char *path =
        silt_log_version_path(&transaction->arena, transaction->root, draft->version, ".json");
    const char *log = silt_location_join(&transaction->arena, transaction->root, SILT_LOG_FOLDER);
    TRY_ALLOC(path && log);
    SCOPED(silt_upload_drop) silt_upload *upload = NULL;
    TRY(store->ops->create(store, path, SILT_PUT_IF_ABSENT, &upload, err));
    if (!previous) TRY(silt_store_sync_ancestors(store, log, err)); /* Creating made them. */
    if (previous) TRY(check_still_there(previous, err));
    TRY(upload->ops->append(upload, silt_buffer_bytes(&draft->header_lines), err));
    if (draft->file_lines.size) TRY(upload->ops->append(upload, draft->file_lines, err));

    silt_error failure;
    silt_upload *whole = MOVE(upload);
    transaction->may_have_landed = true;
    if (whole->ops->finish(whole, NULL, &failure) == SILT_OK) return SILT_OK;
    return settle_put(transaction, log, path, draft, &failure, err);
}

/* One call of silt_transaction_commit. */
typedef struct publisher {
    silt_transaction *transaction;
    const silt_operation *operation;
    silt_snapshot *previous; /* The latest version that is known not to conflict. */
    silt_draft draft;
    bool was_dropped;
} publisher;

static void publisher_release(publisher *state) {
    silt_snapshot_drop(&state->previous);
    silt_draft_release(&state->draft);
}

static silt_status attempt(publisher *state, silt_error *err) {
    silt_draft *draft = &state->draft;
    TRY(silt_draft_compose(state->transaction, state->operation, state->previous, draft, err));
    return put_commit(state->transaction, state->previous, draft, err);
}

static silt_status publish_new_table(publisher *state, silt_error *err) {
    silt_transaction *transaction = state->transaction;
    const silt_commit_extras *extras = &state->operation->extras;
    silt_log_listing listing;
    TRY(silt_log_list(transaction->store, transaction->root, 0, SILT_LIST_NAMES,
                      &transaction->arena, &listing, err));
    silt_status status = listing.latest < 0 ? attempt(state, err) : SILT_EXISTS;
    if (status != SILT_EXISTS) return status;
    if (extras->app_count)
        TRY(silt_snapshot_find(transaction->store, transaction->root, &state->previous, err));
    TRY(silt_apps_are_recorded(state->previous, extras, &transaction->was_repeat, err));
    return transaction->was_repeat ? SILT_OK
                                   : silt_conflicts_refuse_creation(transaction->root, err);
}

/* Moves `previous` to the latest version. A repeat conflicts with the commit that it repeats, so it
 * is recognised first. */
static silt_status catch_up(publisher *state, silt_error *err) {
    silt_transaction *transaction = state->transaction;
    SCOPED(silt_snapshot_drop) silt_snapshot *checked = MOVE(state->previous);
    silt_error caught;
    bool continues = true;
    if (silt_lookahead_finish(&transaction->lookahead))
        state->previous = silt_snapshot_retain(checked);
    else if (silt_snapshot_advance(checked, SILT_LATEST_VERSION, &state->previous, &continues,
                                   &caught) != SILT_OK)
        return silt_error_is_missing_table(&caught) ? silt_snapshot_refuse_dropped(checked, err)
                                                    : silt_error_forward(&caught, err);
    TRY(silt_apps_are_recorded(state->previous, &state->operation->extras, &transaction->was_repeat,
                               err));
    if (transaction->was_repeat) return SILT_OK;
    return silt_conflicts_check(&transaction->footprint, checked, state->previous, continues, err);
}

static silt_status publish_next_version(publisher *state, silt_error *err) {
    silt_error caught;
    state->previous = silt_snapshot_retain(state->transaction->base);
    for (int64_t taken = -1;; taken = state->draft.version) {
        TRY(catch_up(state, err));
        if (state->transaction->was_repeat) return SILT_OK;
        if (state->previous->version < taken)
            return silt_fail(
                err, SILT_CORRUPT,
                "the name of version %" PRId64
                " in the log of '%s' is taken by something that is not a commit; remove it",
                taken, state->transaction->root);
        if (attempt(state, &caught) == SILT_OK) return SILT_OK;
        if (caught.status != SILT_EXISTS) return silt_error_forward(&caught, err);
    }
}

static silt_summary summary_after(const publisher *state) {
    static const silt_json none = {.kind = SILT_JSON_ARRAY};
    silt_transaction *transaction = state->transaction;
    silt_summary summary =
        state->previous
            ? silt_snapshot_summary(state->previous)
            : (silt_summary){.transactions = &none, .domains = &none, .has_totals = true};
    silt_summary_apply(&summary, state->draft.header, &transaction->arena);
    summary.has_totals =
        summary.has_totals && !transaction->may_add_live_path &&
        !__builtin_add_overflow(summary.file_count, transaction->file_gain, &summary.file_count) &&
        !__builtin_add_overflow(summary.total_size, transaction->size_gain, &summary.total_size);
    return summary;
}

static bool is_checkpoint_due(const silt_transaction *transaction, const silt_operation *operation,
                              int64_t version) {
    int64_t interval = silt_property_integer(&transaction->metadata, "delta.checkpointInterval");
    return operation->always_checkpoint ||
           (!operation->extras.skip_checkpoint && version > 0 && version % interval == 0);
}

static void write_checksum(const publisher *state, const silt_summary *summary) {
    const silt_json *info = silt_action_set_last(state->draft.header, "commitInfo");
    silt_checksum_write(state->transaction->store, state->transaction->root, state->draft.version,
                        info, summary, NULL);
}

/* The commit has landed, so a failure here costs later readers time and nothing else. */
static void write_checkpoint(const publisher *state, bool has_checksum) {
    const silt_transaction *transaction = state->transaction;
    silt_store *store = transaction->store;
    int64_t version = state->draft.version;
    const silt_commit_extras *extras = &state->operation->extras;
    bool is_due = is_checkpoint_due(transaction, state->operation, version);
    if (!is_due && !extras->always_cleans_log) return;

    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    bool continues;
    silt_status status =
        state->previous
            ? silt_snapshot_advance(state->previous, version, &snapshot, &continues, NULL)
            : silt_snapshot_open(store, transaction->root, (silt_as_of){SILT_AT_VERSION, version},
                                 &snapshot, NULL);
    if (status != SILT_OK || (is_due && silt_checkpoint_write(snapshot, NULL) != SILT_OK)) return;
    bool is_allowed = silt_property_flag(&snapshot->metadata, "delta.enableExpiredLogCleanup");
    if (extras->always_cleans_log || (is_allowed && !extras->never_cleans_log))
        silt_log_cleanup(snapshot, !extras->always_cleans_log, NULL);
    if (!is_due || has_checksum) return;
    /* The checkpoint has counted the files, so the chain of checksums can start again. */
    silt_summary summary = silt_snapshot_summary(snapshot);
    write_checksum(state, &summary);
}

static silt_status look_for_drop(void *context, size_t index, silt_error *err) {
    (void)index, (void)err;
    publisher *state = context;
    state->was_dropped = silt_snapshot_was_dropped(state->previous);
    return SILT_OK;
}

static silt_status follow_up(publisher *state, silt_error *err) {
    bool looks = state->previous && !silt_location_is_local(state->previous->root);
    silt_job *look = looks ? silt_job_start(1, look_for_drop, state) : NULL;
    if (looks && !look) look_for_drop(state, 0, NULL);
    silt_summary summary = summary_after(state);
    write_checksum(state, &summary);
    silt_job_finish(look, NULL);
    if (state->was_dropped)
        return silt_commit_withdraw(state->transaction, &state->draft, state->previous, err);
    /* The checkpoint reads the lines from the store, and can use their memory. */
    state->draft.file_lines = (silt_bytes){0};
    silt_buffer_release(&state->draft.numbered_lines);
    silt_buffer_release(&state->transaction->file_lines);
    write_checkpoint(state, summary.has_totals);
    return SILT_OK;
}

static bool has_action(const silt_transaction *transaction, const silt_operation *operation) {
    const silt_footprint *footprint = &transaction->footprint;
    return silt_footprint_redefines(footprint) || footprint->domain_count ||
           transaction->file_lines.size || operation->extras.app_count || operation->always_commit;
}

silt_status silt_transaction_commit(silt_transaction *transaction, const silt_operation *operation,
                                    int64_t *version, silt_error *err) {
    SCOPED(publisher_release) publisher state = {transaction, operation};
    if (transaction->has_tried || !transaction->metadata.schema)
        return silt_fail(err, SILT_INVALID,
                         "a transaction commits once, and only a table that is defined");
    if (!has_action(transaction, operation)) {
        if (version) *version = transaction->base->version;
        return SILT_OK;
    }
    if (transaction->footprint.changes_metadata)
        TRY(silt_manifest_check(&transaction->metadata, transaction->base, err));
    bool outdates_manifests =
        silt_manifest_is_kept(&transaction->metadata) &&
        (transaction->file_lines.size || transaction->footprint.changes_metadata);
    transaction->has_tried = true;
    /* Without a file action, what it records rests on the rows that it read. */
    transaction->footprint.changes_data |= !transaction->file_lines.size;
    TRY(silt_transaction_backfill(transaction, err));
    TRY(silt_transaction_store_vectors(transaction, err));
    TRY(silt_store_sync_names(transaction->store, transaction->root,
                              silt_transaction_written(transaction), err));
    TRY(transaction->base ? publish_next_version(&state, err) : publish_new_table(&state, err));
    int64_t latest =
        state.previous && transaction->was_repeat ? state.previous->version : state.draft.version;
    if (!transaction->was_repeat) TRY(follow_up(&state, err));
    /* Reporting a failure now would make the caller commit the rows again. */
    if (outdates_manifests) silt_manifest_update(transaction->store, transaction->root, NULL);
    if (version) *version = latest;
    return SILT_OK;
}
