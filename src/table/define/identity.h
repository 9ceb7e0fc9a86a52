/* Identity columns. A field's metadata holds the last value given out, its high-water mark. A write
 * moves the mark in the commit that adds its rows, so of two that race only one can land. */
#pragma once

#include "column/array.h"
#include "log/transaction.h"

#define SILT_IDENTITY_START_KEY "delta.identity.start"
#define SILT_IDENTITY_STEP_KEY "delta.identity.step"
#define SILT_IDENTITY_EXPLICIT_KEY "delta.identity.allowExplicitInsert"
#define SILT_IDENTITY_MARK_KEY "delta.identity.highWaterMark"

typedef struct silt_identity {
    const char *name;
    int64_t start, step, mark;
    bool has_mark, allows_explicit;
} silt_identity;

bool silt_field_is_identity(const silt_field *field);
/* Refuses an identity column, which no update may set. */
silt_status silt_identity_check_updatable(const silt_field *field, silt_error *err);
/* Refuses one that is GENERATED ALWAYS, which no insert may give values. */
silt_status silt_identity_check_insertable(const silt_field *field, silt_error *err);

/* Refuses a definition that is not valid. */
silt_status silt_identity_read(const silt_field *field, silt_identity *out, silt_error *err);
/* Puts all but the mark in the field's metadata; false when memory runs out. */
bool silt_identity_store(const silt_identity *identity, silt_arena *arena, silt_field *field);

/* Of the values after the mark, counted from 0: number `first`, and every `stride`th from there.
 * `count` is not 0. */
silt_status silt_identity_values(const silt_identity *identity, int64_t first, int64_t stride,
                                 size_t count, silt_array **out, silt_error *err);
/* Records that rows took the first `count` values after the mark of an identity column. */
silt_status silt_identity_advance(silt_transaction *transaction, size_t column, int64_t count,
                                  silt_error *err);
/* SYNC IDENTITY: moves the mark past every value in `base`, the transaction's, and never back.
 * Gives the position of the column that `path` names. */
silt_status silt_identity_sync(silt_transaction *transaction, silt_snapshot *base, silt_names path,
                               size_t *column, silt_error *err);
