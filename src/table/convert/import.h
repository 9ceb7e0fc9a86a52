/* The rows of CSV, JSON Lines or Parquet files that are no Delta table. */
#pragma once

#include "text/read.h"

typedef struct silt_import_request {
    silt_text_request text; /* Without a format, the files' endings tell it. */
    silt_storage_options storage;
    bool truncate_timestamps;
} silt_import_request;

/* Each of `paths` is a file or a folder, as a user typed it; all have one format. Columns are
 * matched by name. The types of the option `schema` count where `text.declared` has none. `notes`
 * is as for silt_text_open. */
silt_status silt_import_open(silt_names paths, const silt_import_request *request,
                             silt_buffer *notes, silt_stream **out, silt_error *err);
