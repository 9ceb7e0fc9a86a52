/* Finds a CSV file's separator and header. */
#pragma once

#include "text/csv.h"
#include "text/options.h"

typedef struct silt_csv_layout {
    silt_csv_dialect dialect;
    silt_names names;   /* Trimmed; `_c0` and so on where there is none. None for an empty file. */
    size_t data_offset; /* Where the rows start. */
    size_t title_lines; /* Above the header, if any is not blank. */
} silt_csv_layout;

/* `start` is the file's first megabyte or so, in a block. The names live in `arena`. */
silt_status silt_csv_layout_find(silt_bytes start, const silt_read_options *options,
                                 silt_arena *arena, silt_csv_layout *out, silt_error *err);
