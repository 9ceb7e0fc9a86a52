#include "log/conflicts.h"

#include "base/pool.h"
#include "log/features.h"
#include "log/history.h"
#include "log/snapshot_state.h"

#define TRY_AGAIN "; nothing was changed, so run the operation again"

typedef struct contest {
    const silt_footprint *footprint;
    const silt_snapshot *base;
} contest;

static void write_comparable(silt_buffer *out, const silt_metadata *metadata) {
    silt_metadata plain = *metadata;
    plain.configuration.count = 0;
    silt_metadata_write(out, &plain);
}

static bool has_properties_of(const silt_metadata *metadata, const silt_metadata *other) {
    for (size_t i = 0; i < other->configuration.count; i++) {
        const silt_property *item = &other->configuration.items[i];
        const char *value = silt_properties_get(metadata->configuration, item->key);
        if (!silt_name_equal(item->key, "delta.enableDeletionVectors") &&
            (!value || strcmp(value, item->value) != 0))
            return false;
    }
    return true;
}

/* Whether files that were written for one suit the other. Switching deletion vectors on or off is
 * the only change that does not matter. */
static bool is_compatible(const silt_metadata *ours, const silt_metadata *theirs) {
    SCOPED(silt_buffer_release) silt_buffer first = {0};
    SCOPED(silt_buffer_release) silt_buffer second = {0};
    write_comparable(&first, ours);
    write_comparable(&second, theirs);
    return !first.failed && !second.failed &&
           silt_bytes_equal(silt_buffer_bytes(&first), silt_buffer_bytes(&second)) &&
           has_properties_of(ours, theirs) && has_properties_of(theirs, ours);
}

static bool has_file_action(const silt_commit_actions *winner, silt_file_kind kind) {
    for (size_t i = 0; i < winner->file_count; i++)
        if (winner->files[i].kind == kind) return true;
    return false;
}

/* The error class of the first rule that the winner breaks, in Spark's order; or NULL. */
static const char *find_conflict(const contest *loser, const silt_commit_actions *winner,
                                 const char **deed) {
    const silt_footprint *footprint = loser->footprint;
    *deed = "changed the protocol";
    if (winner->protocol && (footprint->changes_protocol ||
                             !silt_protocol_covers(winner->protocol, &loser->base->protocol)))
        return "DELTA_PROTOCOL_CHANGED";
    *deed = "changed the schema, partitioning or properties";
    if (winner->metadata &&
        (footprint->changes_metadata || !is_compatible(&loser->base->metadata, winner->metadata)))
        return "DELTA_METADATA_CHANGED";
    *deed = "added files that this operation should have read";
    if (footprint->reads_whole_table && has_file_action(winner, SILT_FILE_ADD))
        return "DELTA_CONCURRENT_APPEND";
    *deed = "removed files that this operation read";
    if (footprint->reads_whole_table && has_file_action(winner, SILT_FILE_REMOVE))
        return "DELTA_CONCURRENT_DELETE_READ";
    return NULL;
}

static silt_status check_winner(void *context, size_t index, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const contest *loser = context;
    const silt_snapshot *base = loser->base;
    int64_t version = base->version + 1 + (int64_t)index;
    silt_commit_actions winner;
    TRY(silt_commit_read(base->store, base->root, version, &base->metadata, &scratch, &winner,
                         err));
    const char *deed, *class_name = find_conflict(loser, &winner, &deed);
    if (!class_name) return SILT_OK;
    const char *operation = silt_json_string(silt_json_get(winner.info, "operation"));
    const char *engine = silt_json_string(silt_json_get(winner.info, "engineInfo"));
    return silt_fail_as(err, SILT_CONFLICT, class_name,
                        "version %" PRId64
                        " of '%s' (%.100s by %.100s) was committed first and %s" TRY_AGAIN,
                        version, base->root, operation ? operation : "an operation",
                        engine ? engine : "another writer", deed);
}

/* With the commits in between gone, only the two ends can be compared: enough for a blind append.
 */
static silt_status check_ends(const contest *loser, const silt_snapshot *latest, silt_error *err) {
    const silt_snapshot *base = loser->base;
    if (strcmp(latest->metadata.id, base->metadata.id) != 0)
        return silt_fail_as(err, SILT_CONFLICT, "DELTA_METADATA_CHANGED",
                            "'%s' was dropped or replaced after version %" PRId64
                            " was read, and is now another table" TRY_AGAIN,
                            base->root, base->version);
    if (silt_footprint_is_blind(loser->footprint) &&
        is_compatible(&base->metadata, &latest->metadata) &&
        silt_protocol_covers(&latest->protocol, &base->protocol))
        return SILT_OK;
    return silt_fail_as(err, SILT_CONFLICT, "DELTA_CONCURRENT_WRITE",
                        "the log of '%s' no longer leads from version %" PRId64
                        ", which was read, to the latest, %" PRId64 TRY_AGAIN,
                        base->root, base->version, latest->version);
}

silt_status silt_conflicts_check(const silt_footprint *footprint, silt_snapshot *base,
                                 silt_snapshot **latest, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *found = NULL;
    contest loser = {footprint, base};
    silt_error caught;
    bool continues;
    if (silt_snapshot_advance(base, SILT_LATEST_VERSION, &found, &continues, &caught) != SILT_OK) {
        if (!silt_error_is_missing_table(&caught)) return silt_error_forward(&caught, err);
        return silt_fail_as(err, SILT_CONFLICT, "DELTA_CONCURRENT_WRITE",
                            "'%s' was dropped after version %" PRId64 " was read; create it again",
                            base->root, base->version);
    }
    silt_status status = continues ? silt_parallel_for((size_t)(found->version - base->version),
                                                       check_winner, &loser, &caught)
                                   : SILT_NOT_FOUND;
    if (status == SILT_NOT_FOUND)
        TRY(check_ends(&loser, found, err));
    else if (status != SILT_OK)
        return silt_error_forward(&caught, err);
    if (found != base) TRY(silt_check_writable(&found->protocol, &found->metadata, err));
    *latest = MOVE(found);
    return SILT_OK;
}

silt_status silt_conflicts_refuse_creation(const char *root, silt_error *err) {
    return silt_fail_as(
        err, SILT_CONFLICT, "DELTA_PROTOCOL_CHANGED",
        "another writer committed version 0 of '%s' first, and so created the table" TRY_AGAIN,
        root);
}
