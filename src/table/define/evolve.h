/* Changes a table's schema for the rows that are about to be written. Each function alters the
 * transaction's metadata, if anything changes; the rows are then fitted to that. */
#pragma once

#include "table/write/write.h"

/* Adds the columns and fields of `incoming` that the table lacks, as nullable, and widens types
 * where the table allows that. Any other type stays, for the rows to be cast to it or refused. */
silt_status silt_schema_evolve(silt_transaction *transaction, const silt_type *incoming,
                               silt_column_matching matching, silt_error *err);

/* Does what the request's `schema_action` asks. */
silt_status silt_write_evolve(silt_transaction *transaction, const silt_type *incoming,
                              const silt_write_request *request, silt_error *err);
