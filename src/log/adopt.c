#include "log/adopt.h"

#include "base/number_text.h"
#include "base/system.h"
#include "log/clustering.h"
#include "log/features.h"
#include "log/history.h"
#include "log/transaction_state.h"

/* Features are added under the old metadata, which the old protocol allows. */
static silt_status adopt_protocol(silt_transaction *transaction, const silt_protocol *wanted,
                                  silt_error *err) {
    if (!transaction->base) {
        transaction->protocol = *wanted;
        return SILT_OK;
    }
    silt_names features;
    TRY(silt_protocol_features(wanted, &transaction->arena, &features, err));
    for (size_t i = 0; i < features.count; i++)
        TRY(silt_transaction_require(transaction, features.items[i], err));
    return SILT_OK;
}

silt_status silt_transaction_adopt(silt_transaction *transaction, silt_snapshot *source,
                                   const silt_metadata *metadata, silt_error *err) {
    TRY(silt_check_writable(silt_snapshot_protocol(source), metadata, err));
    TRY(adopt_protocol(transaction, silt_snapshot_protocol(source), err));
    transaction->footprint.changes_metadata = true;
    transaction->metadata = *metadata;
    const silt_field_path *columns;
    size_t count;
    TRY(silt_clustering_columns(source, &transaction->arena, &columns, &count, err));
    TRY(silt_transaction_cluster_by(transaction, columns, count, err));
    /* An empty change makes the checks that any change does, and names the row id columns. */
    return silt_transaction_alter(transaction, &(silt_metadata_change){0}, err);
}

/* The time up to which this VACUUM START gave versions up. */
static int64_t vacuum_cutoff(const silt_commit *start) {
    const silt_json *parameters = silt_json_get(start->info, "operationParameters");
    const silt_json *given = silt_json_get(parameters, "specifiedRetentionMillis");
    if (!given) given = silt_json_get(parameters, "defaultRetentionMillis");
    int64_t retention;
    bool is_known = silt_integer_parse(silt_json_scalar_text(given), &retention) && retention > 0;
    return is_known ? start->time_millis - retention : INT64_MAX;
}

silt_status silt_transaction_exclude_vacuum(silt_transaction *transaction, silt_snapshot *source,
                                            silt_error *err) {
    enum { ABANDONED_AFTER_MILLIS = 86400000 };
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_commit *commits;
    size_t count;
    transaction->footprint.revives_files = true;
    TRY(silt_history_read(transaction->base, silt_snapshot_version(source), &scratch, &commits,
                          &count, err));
    for (size_t i = 0; i < count && !silt_info_records(commits[i].info, SILT_VACUUM_END); i++)
        if (silt_info_records(commits[i].info, SILT_VACUUM_START) &&
            commits[i].time_millis > silt_now_millis() - ABANDONED_AFTER_MILLIS &&
            commits[count - 1].time_millis <= vacuum_cutoff(&commits[i]))
            return silt_fail_as(
                err, SILT_CONFLICT, "DELTA_CONCURRENT_WRITE",
                "the VACUUM that began at version %" PRId64
                " may be deleting the files of version %" PRId64
                "; wait for it or, if it was stopped, end it with VACUUM ... RETAIN "
                "1000000 HOURS, which deletes nothing",
                commits[i].version, silt_snapshot_version(source));
    return SILT_OK;
}
