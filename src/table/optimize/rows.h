/* Moves rows to new files unchanged. Where rows are tracked, their ids and commit versions travel
 * with them, as two more columns after the table's. */
#pragma once

#include "table/scan/spec.h"
#include "table/write/write.h"

typedef struct silt_file_set {
    const char *root;
    const silt_metadata *metadata;
    const silt_file_action *files;
    size_t count;
} silt_file_set;

/* Scans just these files. The stream borrows what `set` points to. */
silt_status silt_file_set_scan(silt_store *store, const silt_file_set *set,
                               const silt_scan_request *request, silt_stream **out,
                               silt_error *err);
/* The same for all that silt_moved_rows_write needs. */
silt_status silt_moved_rows_read(silt_store *store, const silt_file_set *set,
                                 const silt_file_options *options, silt_stream **out,
                                 silt_error *err);
/* silt_write_data for such rows. The actions say that no data changed. */
silt_status silt_moved_rows_write(silt_store *store, const char *root,
                                  const silt_metadata *metadata, silt_stream *rows,
                                  const silt_file_options *options, silt_arena *arena,
                                  silt_file_action **adds, size_t *count, silt_error *err);
