/* Row ids. A row's id is its file's base row id plus its position, and its commit version is its
 * file's default, unless the file's hidden columns say otherwise. */
#pragma once

#include "log/transaction.h"

/* The physical names of the hidden columns, nullable longs without field ids. A row that is copied
 * to a new file keeps both values there; one that is updated keeps its id, with a null version. */
typedef struct silt_row_columns {
    const char *id, *commit_version;
} silt_row_columns;

/* False unless row tracking is enabled: only then must rewrites keep these values. */
bool silt_row_tracking_columns(const silt_metadata *metadata, silt_row_columns *out);

/* Call before a transaction that sets these properties. If they enable row tracking on a table
 * whose files lack row ids, commits what gives them ids, and replaces `*snapshot`. */
silt_status silt_row_tracking_prepare(silt_snapshot **snapshot, silt_properties set,
                                      silt_error *err);
