/* Committing data files that another program wrote. */
#pragma once

#include "table/write/write.h"

/* As silt_write_table, for `actions`: a JSON array of add actions. The files must exist at their
 * stated sizes; their contents and statistics are taken on trust. A table that exists must have
 * `schema`. */
silt_status silt_commit_external_files(silt_store *store, const char *root, silt_snapshot *base,
                                       const silt_type *schema, silt_bytes actions,
                                       const silt_write_request *request, int64_t *version,
                                       silt_error *err);
