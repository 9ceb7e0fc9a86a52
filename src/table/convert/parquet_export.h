/* Rows as a folder of plain Parquet files, laid out as Spark does. */
#pragma once

#include "table/write/write.h"

/* Writes `rows`, which stays the caller's, by the request's mode, partitioning and file options. A
 * failure to read or write them leaves the folder as it was. An overwrite removes the old files
 * only when the new ones are durable, so `rows` may come from them. `_SUCCESS` is absent for as
 * long as the folder is changing; a local overwrite is one step where the file system allows. */
silt_status silt_parquet_export(silt_store *store, const char *root, silt_stream *rows,
                                const silt_write_request *request, silt_error *err);
