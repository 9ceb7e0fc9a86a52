#include "log/adopt.h"

#include "log/clustering.h"
#include "log/features.h"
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
