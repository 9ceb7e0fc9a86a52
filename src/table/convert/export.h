/* Writes rows as one file, which appears whole or not at all. */
#pragma once

#include "base/zone.h"
#include "column/stream.h"
#include "store/store.h"

/* The format goes by the ending of `path`. A file that is there is replaced. */
silt_status silt_export_file(silt_stream *rows, silt_store *store, const char *path,
                             const silt_zone *zone, silt_error *err);
