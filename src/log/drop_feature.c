/* A program that lacks a reader feature must never replay the commits that used it. So three
 * checkpoints, as many as Spark tries before it gives up, stand between those commits and the lower
 * protocol, and the feature checkpointProtection keeps log cleanup from taking them first. */
#include "log/drop_feature.h"

#include "base/system.h"
#include "log/checkpoint.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/snapshot_state.h"
#include "log/tombstones.h"
#include "log/transaction_state.h"
#include "store/location.h"

enum { BARRIER_CHECKPOINTS = 3 };

typedef struct dropper {
    silt_snapshot *snapshot; /* Moves on with each commit. */
    const struct droppable *feature;
    silt_vector_purge purge;
    void *context;
} dropper;

typedef struct droppable {
    const char *name;
    const char *property; /* That switches it on. */
    bool concerns_readers;
    bool leaves_vectors;
} droppable;

static const droppable droppables[] = {
    {"checkConstraints"},
    {"deletionVectors", "delta.enableDeletionVectors", true, true},
    {"inCommitTimestamp", "delta.enableInCommitTimestamps"},
    {"v2Checkpoint", "delta.checkpointPolicy", true},
};

static void dropper_release(dropper *state) { silt_snapshot_drop(&state->snapshot); }

static silt_status find_droppable(const silt_snapshot *base, const char *name,
                                  const droppable **out, silt_error *err) {
    if (!silt_protocol_has(&base->protocol, name))
        return silt_fail_as(err, SILT_INVALID, "DELTA_FEATURE_DROP_FEATURE_NOT_PRESENT",
                            "'%s' has no feature '%s'; DESCRIBE DETAIL lists those that it has",
                            base->root, name);
    for (*out = droppables; *out < droppables + COUNT_OF(droppables); (*out)++)
        if (silt_name_equal((*out)->name, name)) return SILT_OK;
    return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE",
                        "silt cannot drop the feature '%s', only checkConstraints, "
                        "deletionVectors, inCommitTimestamp and v2Checkpoint; copy the rows to a "
                        "new table instead",
                        name);
}

static silt_status begin(const dropper *state, silt_transaction **out, silt_error *err) {
    return silt_transaction_begin(state->snapshot->store, state->snapshot->root, state->snapshot,
                                  out, err);
}

static silt_status move_to(dropper *state, int64_t version, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *old = MOVE(state->snapshot);
    bool continues;
    TRY(silt_snapshot_advance(old, version, &state->snapshot, &continues, err));
    return continues ? SILT_OK : silt_snapshot_refuse_stale(old, err);
}

static silt_status commit(dropper *state, silt_transaction *transaction,
                          const silt_operation *operation, silt_error *err) {
    int64_t version;
    TRY(silt_transaction_commit(transaction, operation, &version, err));
    return move_to(state, version, err);
}

static silt_status switch_off(dropper *state, silt_error *err) {
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    const char *key = state->feature->property;
    TRY(begin(state, &transaction, err));
    TRY(silt_transaction_alter(transaction, &(silt_metadata_change){.unset = {&key, 1}}, err));
    const silt_property parameters[] = {
        {"properties", silt_arena_format(&transaction->arena, "[\"%s\"]", key)},
        {"ifExists", "true"}};
    TRY_ALLOC(parameters[0].value);
    return commit(state, transaction,
                  &(silt_operation){"UNSET TBLPROPERTIES", {parameters, COUNT_OF(parameters)}},
                  err);
}

static silt_status has_vectors(silt_snapshot *snapshot, bool *out, silt_error *err) {
    const silt_file_list *list;
    TRY(silt_snapshot_files(snapshot, SILT_FILES_BARE, &list, err));
    *out = false;
    for (size_t i = 0; !*out && i < silt_file_list_count(list); i++)
        *out = silt_file_list_get(list, i).vector != NULL;
    return SILT_OK;
}

/* Removing a file that is not in the table changes nothing but what VACUUM keeps. */
static silt_status add_vector_tombstone(void *context, const silt_file_action *file,
                                        silt_error *err) {
    const silt_vector_descriptor *vector = file->vector;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer uri = {0};
    silt_transaction *transaction = context;
    silt_interner *removed = &transaction->footprint.removed_paths;
    if (!vector || vector->storage != 'u') return SILT_OK;
    const char *location;
    TRY(silt_vector_location(transaction->root, vector, &scratch, &location, err));
    silt_uri_write_path(&uri, silt_bytes_of(location + strlen(transaction->root) + 1));
    silt_file_action remove = {SILT_FILE_REMOVE, silt_buffer_bytes(&uri), .size = -1,
                               .time_millis = silt_now_millis()};
    if (silt_interner_find(removed, remove.path) >= 0) return SILT_OK;
    TRY_ALLOC(!uri.failed && silt_interner_add(removed, remove.path) >= 0);
    return silt_transaction_log_file(transaction, &remove, &transaction->metadata, err);
}

/* A program that knows no vectors would vacuum the files that time travel still needs. */
static silt_status remove_vectors(dropper *state, silt_error *err) {
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    bool found;
    TRY(has_vectors(state->snapshot, &found, err));
    if (found) TRY(state->purge(state->context, state->snapshot, err));
    TRY(move_to(state, SILT_LATEST_VERSION, err));
    TRY(begin(state, &transaction, err));
    TRY(silt_tombstones_visit(state->snapshot, silt_tombstones_cutoff(state->snapshot),
                              add_vector_tombstone, transaction, err));
    return commit(state, transaction, &(silt_operation){"Deletion Vector Tombstones"}, err);
}

static silt_status add_barrier(dropper *state, silt_error *err) {
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    TRY(begin(state, &transaction, err));
    TRY(commit(
        state, transaction,
        &(silt_operation){"Empty Commit", .extras.skip_checkpoint = true, .always_commit = true},
        err));
    return silt_checkpoint_write(state->snapshot, err);
}

static silt_status check_unused(const dropper *state, silt_error *err) {
    const droppable *feature = state->feature;
    bool is_used = silt_feature_is_used(feature->name, &state->snapshot->metadata);
    if (is_used && !feature->property)
        return silt_fail_as(err, SILT_INVALID, "DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE",
                            "'%s' still has CHECK constraints; first drop each with ALTER TABLE "
                            "... DROP CONSTRAINT",
                            state->snapshot->root);
    if (!is_used && feature->leaves_vectors) TRY(has_vectors(state->snapshot, &is_used, err));
    if (!is_used) return SILT_OK;
    return silt_fail_as(err, SILT_CONFLICT, "DELTA_FEATURE_DROP_CONFLICT_REVALIDATION_FAIL",
                        "another writer used '%s' while it was being dropped from '%s'; drop it "
                        "again",
                        feature->name, state->snapshot->root);
}

static silt_status lower_protocol(dropper *state, const silt_commit_extras *extras,
                                  silt_error *err) {
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    const droppable *feature = state->feature;
    TRY(check_unused(state, err));
    TRY(begin(state, &transaction, err));
    if (feature->concerns_readers) {
        TRY(silt_transaction_require(transaction, "checkpointProtection", err));
        TRY(silt_properties_put_integer(&transaction->metadata.configuration,
                                        SILT_PROTECTED_VERSION_KEY, state->snapshot->version + 1,
                                        &transaction->arena, err));
        transaction->footprint.changes_metadata = true;
    }
    silt_protocol higher = transaction->protocol;
    TRY(silt_protocol_without(&higher, feature->name, &transaction->arena, &transaction->protocol,
                              err));
    transaction->footprint.changes_protocol = true;
    if (feature->concerns_readers) silt_transaction_read_all(transaction);
    const silt_property parameters[] = {{"featureName", feature->name},
                                        {"truncateHistory", "false"}};
    return commit(state, transaction,
                  &(silt_operation){"DROP FEATURE",
                                    {parameters, COUNT_OF(parameters)},
                                    .always_checkpoint = feature->concerns_readers,
                                    .extras = extras ? *extras : (silt_commit_extras){0}},
                  err);
}

silt_status silt_feature_drop(silt_snapshot *base, const char *name, silt_vector_purge purge,
                              void *context, const silt_commit_extras *extras, int64_t *version,
                              silt_error *err) {
    SCOPED(dropper_release) dropper state = {silt_snapshot_retain(base), NULL, purge, context};
    TRY(find_droppable(base, name, &state.feature, err));
    if (state.feature->property) TRY(switch_off(&state, err));
    if (state.feature->leaves_vectors) TRY(remove_vectors(&state, err));
    for (int i = 0; state.feature->concerns_readers && i < BARRIER_CHECKPOINTS; i++)
        TRY(add_barrier(&state, err));
    TRY(lower_protocol(&state, extras, err));
    if (version) *version = state.snapshot->version;
    return SILT_OK;
}
