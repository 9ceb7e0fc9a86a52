/* Holds a table's log and files against each other. */
#pragma once

#include "column/stream.h"
#include "store/store.h"

/* Reads every file of the latest version, and gives a row of `file` and `fault` for each fault. */
silt_status silt_verify(silt_store *store, const char *root, const silt_progress *progress,
                        silt_stream **out, silt_error *err);
