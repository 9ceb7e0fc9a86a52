/* Opens a table's data file, and finds columns in it by the table's rules. */
#pragma once

#include "log/actions.h"
#include "parquet/read.h"

/* The caller drops `*file`, after a failure too. */
silt_status silt_data_file_open(silt_store *store, const char *root, const silt_metadata *metadata,
                                const silt_file_action *action, const silt_type *wanted,
                                silt_arena *arena, silt_parquet_file **file,
                                const silt_parquet_column **columns, silt_error *err);
