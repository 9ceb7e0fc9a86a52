/* Giving a transaction the definition of another version, or of another table. */
#pragma once

#include "log/transaction.h"

/* Takes `metadata`, which is `source`'s but for details, with the source's features and clustering.
 * The protocol is never lowered. Both arguments are borrowed until the commit. */
silt_status silt_transaction_adopt(silt_transaction *transaction, silt_snapshot *source,
                                   const silt_metadata *metadata, silt_error *err);
