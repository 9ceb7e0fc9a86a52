/* An object store takes a commit even if its table was dropped since the log was listed. Left
 * there, it would break a table that is made in the same place. So the log is looked at once more.
 */
#include "log/snapshot_state.h"
#include "log/transaction_state.h"

static bool is_another_table(const silt_snapshot *snapshot) {
    SCOPED(silt_snapshot_drop) silt_snapshot *other = NULL;
    silt_as_of as_of = {SILT_AT_VERSION, snapshot->version};
    return silt_snapshot_open(snapshot->store, snapshot->root, as_of, &other, NULL) == SILT_OK &&
           strcmp(other->metadata.id, snapshot->metadata.id) != 0;
}

/* It takes two answers that agree. Without them, the commit has landed and stands. */
bool silt_snapshot_was_dropped(const silt_snapshot *snapshot) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_status status = silt_snapshot_check_stamp(snapshot, NULL);
    silt_log_listing listing;
    if ((status != SILT_NOT_FOUND && status != SILT_CONFLICT) ||
        silt_log_list(snapshot->store, snapshot->root, snapshot->version, SILT_LIST_NAMES, &scratch,
                      &listing, NULL) != SILT_OK)
        return false;
    if (silt_log_find(&listing, SILT_LOG_COMMIT, snapshot->version))
        return is_another_table(snapshot);
    /* Log cleanup removes a commit too, but only one that a checkpoint stands for. */
    for (size_t i = 0; i < listing.count; i++)
        if (listing.entries[i].kind == SILT_LOG_CHECKPOINT) return false;
    return true;
}

/* Whether the commit is gone afterwards. One that later commits rest on has to stay. */
static bool remove_commit(silt_transaction *transaction, const silt_draft *draft) {
    SCOPED(silt_buffer_release) silt_buffer found = {0};
    silt_store *store = transaction->store;
    silt_arena *arena = &transaction->arena;
    const char *path = silt_log_version_path(arena, transaction->root, draft->version, ".json");
    const char *checksum = silt_log_version_path(arena, transaction->root, draft->version, ".crc");
    if (!path || !checksum || store->ops->remove(store, checksum, NULL) != SILT_OK) return false;
    silt_status status = silt_store_read_all(store, path, &found, NULL);
    if (status != SILT_OK) return status == SILT_NOT_FOUND;
    if (!silt_draft_is(draft, silt_buffer_bytes(&found))) return true;
    silt_log_listing listing;
    return silt_log_list(store, transaction->root, draft->version, SILT_LIST_NAMES, arena, &listing,
                         NULL) == SILT_OK &&
           listing.latest <= draft->version && store->ops->remove(store, path, NULL) == SILT_OK;
}

silt_status silt_commit_withdraw(silt_transaction *transaction, const silt_draft *draft,
                                 const silt_snapshot *previous, silt_error *err) {
    if (!remove_commit(transaction, draft))
        return silt_fail_as(err, SILT_IO, SILT_COMMIT_UNKNOWN,
                            "'%s' was dropped while version %" PRId64
                            " was committed, and that commit could not be taken back; look for the "
                            "txnId %s in the log that is there now",
                            transaction->root, draft->version, transaction->id);
    transaction->may_have_landed = false;
    return silt_snapshot_refuse_dropped(previous, err);
}
