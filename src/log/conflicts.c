#include "log/conflicts.h"

#include "base/pool.h"
#include "log/clustering.h"
#include "log/features.h"
#include "log/history.h"
#include "log/overlap.h"
#include "log/schema_json.h"
#include "log/snapshot_state.h"

#define TRY_AGAIN "; nothing was changed, so run the operation again"

typedef struct contest {
    const silt_footprint *footprint;
    const silt_snapshot *base;
} contest;

/* Whether a change of this property leaves the transaction's files as good as they were. What the
 * commit itself must then hold is worked out for each attempt. */
static bool is_harmless(const char *key, const silt_footprint *footprint) {
    if (silt_name_equal(key, "delta.enableDeletionVectors")) return !footprint->writes_vectors;
    if (silt_name_equal(key, "delta.enableRowTracking") ||
        silt_starts_with(key, "delta.rowTracking."))
        return !silt_footprint_reads(footprint); /* Rewritten rows would have lost their ids. */
    return silt_name_equal(key, "delta.checkpointPolicy") ||
           silt_name_equal(key, "delta.enableInCommitTimestamps") ||
           silt_starts_with(key, "delta.inCommitTimestampEnablement");
}

static bool has_properties_of(const silt_metadata *metadata, const silt_metadata *other,
                              const silt_footprint *footprint) {
    for (size_t i = 0; i < other->configuration.count; i++) {
        const silt_property *item = &other->configuration.items[i];
        const char *value = silt_properties_get(metadata->configuration, item->key);
        if (!is_harmless(item->key, footprint) && (!value || strcmp(value, item->value) != 0))
            return false;
    }
    return true;
}

static bool forget_identity_mark(const silt_field *field, void *unused) {
    (void)unused;
    silt_field_forget(field, "delta.identity.highWaterMark");
    return false;
}

static bool make_comparable(silt_metadata *metadata, silt_arena *arena) {
    metadata->configuration.count = 0;
    return silt_schema_clone(metadata->schema, arena, &metadata->schema, NULL) == SILT_OK &&
           !silt_schema_find_field(metadata->schema, forget_identity_mark, NULL);
}

/* Whether a transaction that was made for the base's metadata suits another. */
static bool tolerates_metadata(const contest *loser, const silt_metadata *changed) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_footprint *footprint = loser->footprint;
    silt_metadata ours = loser->base->metadata, theirs = *changed;
    return !silt_footprint_redefines(footprint) && has_properties_of(&ours, &theirs, footprint) &&
           has_properties_of(&theirs, &ours, footprint) && make_comparable(&ours, &scratch) &&
           make_comparable(&theirs, &scratch) && silt_metadata_equal(&ours, &theirs);
}

static bool tolerates_protocol(const contest *loser, const silt_protocol *theirs) {
    static const char changes_files[] = "materializePartitionColumns";
    const silt_protocol *ours = &loser->base->protocol;
    return !silt_footprint_redefines(loser->footprint) && silt_protocol_covers(theirs, ours) &&
           silt_protocol_has(theirs, changes_files) == silt_protocol_has(ours, changes_files);
}

static bool shares_domain(const silt_footprint *footprint, const silt_commit_actions *winner) {
    for (size_t i = 0; i < footprint->domain_count; i++)
        if (silt_names_find(winner->domains, footprint->domains[i].key) >= 0) return true;
    /* The clustering names columns, which a change of metadata may drop. */
    return footprint->changes_metadata &&
           silt_names_find(winner->domains, SILT_CLUSTERING_DOMAIN) >= 0;
}

/* Whether the winner removed one of these paths, or any if they are NULL. */
static bool removes_any(const silt_commit_actions *winner, const silt_interner *paths) {
    for (size_t i = 0; i < winner->file_count; i++)
        if (winner->files[i].kind == SILT_FILE_REMOVE &&
            (!paths || silt_interner_find(paths, winner->files[i].path) >= 0))
            return true;
    return false;
}

/* Rows that were only moved were judged where they came from, so their new files do not count. But
 * a transaction that changes the definition may depend on the files themselves. */
static bool brings_new_rows(const silt_footprint *footprint, const silt_commit_actions *winner) {
    for (size_t i = 0; i < winner->file_count; i++)
        if (winner->files[i].data_change) return true;
    return silt_footprint_redefines(footprint);
}

static silt_status adds_rows_read(const contest *loser, const silt_commit_actions *winner,
                                  bool *out, silt_error *err) {
    static const silt_reading everything = {0};
    const silt_footprint *footprint = loser->footprint;
    const silt_reading *readings = footprint->reads_whole_table ? &everything : footprint->readings;
    size_t count = footprint->reads_whole_table ? 1 : footprint->reading_count;
    *out = false;
    if (silt_footprint_only_moves_rows(footprint) || !brings_new_rows(footprint, winner))
        return SILT_OK;
    for (size_t i = 0; !*out && i < count; i++)
        TRY(silt_reading_overlaps(&readings[i], &loser->base->metadata, winner->files,
                                  winner->file_count, out, err));
    return SILT_OK;
}

/* The error class of the first rule that the winner breaks, in Spark's order; or NULL. */
static const char *find_conflict(const contest *loser, const silt_commit_actions *winner,
                                 bool adds_rows, const char **deed) {
    const silt_footprint *footprint = loser->footprint;
    *deed = "changed the protocol";
    if (winner->protocol && !tolerates_protocol(loser, winner->protocol))
        return "DELTA_PROTOCOL_CHANGED";
    *deed = "changed the schema, partitioning or properties";
    if (winner->metadata && !tolerates_metadata(loser, winner->metadata))
        return "DELTA_METADATA_CHANGED";
    *deed = "set a metadata domain that this operation depends on";
    if (shares_domain(footprint, winner)) return "DELTA_CONCURRENT_TRANSACTION";
    *deed = "began to delete files that this operation may bring back";
    if (footprint->revives_files && silt_info_records(winner->info, SILT_VACUUM_START))
        return "DELTA_CONCURRENT_WRITE";
    *deed = "added files that this operation should have read";
    if (adds_rows) return "DELTA_CONCURRENT_APPEND";
    *deed = "removed files that this operation read";
    if (removes_any(winner, footprint->reads_whole_table ? NULL : &footprint->read_paths))
        return "DELTA_CONCURRENT_DELETE_READ";
    *deed = "removed files that this operation removes too";
    return removes_any(winner, &footprint->removed_paths) ? "DELTA_CONCURRENT_DELETE_DELETE" : NULL;
}

static silt_status check_winner(void *context, size_t index, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const contest *loser = context;
    const silt_snapshot *base = loser->base;
    int64_t version = base->version + 1 + (int64_t)index;
    silt_commit_actions winner;
    TRY(silt_commit_read(base->store, base->root, version, &base->metadata, &scratch, &winner,
                         err));
    bool adds_rows;
    TRY(adds_rows_read(loser, &winner, &adds_rows, err));
    const char *deed, *class_name = find_conflict(loser, &winner, adds_rows, &deed);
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
    if (silt_footprint_is_blind(loser->footprint) && tolerates_metadata(loser, &latest->metadata) &&
        tolerates_protocol(loser, &latest->protocol))
        return SILT_OK;
    return silt_fail_as(err, SILT_CONFLICT, "DELTA_CONCURRENT_WRITE",
                        "the log of '%s' no longer leads from version %" PRId64
                        ", which was read, to the latest, %" PRId64 TRY_AGAIN,
                        base->root, base->version, latest->version);
}

silt_status silt_conflicts_check(const silt_footprint *footprint, const silt_snapshot *base,
                                 const silt_snapshot *latest, bool continues, silt_error *err) {
    contest loser = {footprint, base};
    silt_error caught;
    silt_status status = continues ? silt_parallel_for((size_t)(latest->version - base->version),
                                                       check_winner, &loser, &caught)
                                   : SILT_NOT_FOUND;
    if (status == SILT_NOT_FOUND)
        TRY(check_ends(&loser, latest, err));
    else if (status != SILT_OK)
        return silt_error_forward(&caught, err);
    return latest == base ? SILT_OK
                          : silt_check_writable(&latest->protocol, &latest->metadata, err);
}

silt_status silt_conflicts_refuse_creation(const char *root, silt_error *err) {
    return silt_fail_as(
        err, SILT_CONFLICT, "DELTA_PROTOCOL_CHANGED",
        "another writer committed version 0 of '%s' first, and so created the table" TRY_AGAIN,
        root);
}
