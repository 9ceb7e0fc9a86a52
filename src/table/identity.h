/* Identity columns. A field's metadata holds the last value given out, its high-water mark. A write
 * moves the mark in the commit that adds its rows, so of two that race only one can land. */
#pragma once

#include "log/transaction.h"

#define SILT_IDENTITY_START_KEY "delta.identity.start"
#define SILT_IDENTITY_STEP_KEY "delta.identity.step"
#define SILT_IDENTITY_EXPLICIT_KEY "delta.identity.allowExplicitInsert"
#define SILT_IDENTITY_MARK_KEY "delta.identity.highWaterMark"

bool silt_field_is_identity(const silt_field *field);
/* Refuses an identity column, which no update may set. */
silt_status silt_identity_check_updatable(const silt_field *field, silt_error *err);

/* Records that rows took the first `count` values after the mark of an identity column. */
silt_status silt_identity_advance(silt_transaction *transaction, size_t column, int64_t count,
                                  silt_error *err);
/* SYNC IDENTITY: moves the mark past every value in `base`, the transaction's, and never back. */
silt_status silt_identity_sync(silt_transaction *transaction, silt_snapshot *base, size_t column,
                               silt_error *err);
