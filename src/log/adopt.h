/* Giving a transaction the definition of another version, or of another table. */
#pragma once

#include "log/transaction.h"

/* Takes `metadata`, which is `source`'s but for details, with the source's features and clustering.
 * The protocol is never lowered. Both arguments are borrowed until the commit. */
silt_status silt_transaction_adopt(silt_transaction *transaction, silt_snapshot *source,
                                   const silt_metadata *metadata, silt_error *err);

/* For a transaction that adds again the files of `source`, an older version of its table. Fails if
 * a VACUUM may be deleting them, and makes the commit fail if one starts first. */
silt_status silt_transaction_exclude_vacuum(silt_transaction *transaction, silt_snapshot *source,
                                            silt_error *err);
