/* Reads the matching rows of one row group, a batch at a time. */
#pragma once

#include "table/scan/file.h"

typedef struct silt_scan_rows silt_scan_rows;

/* Borrows the file and the group. A batch takes about `batch_size` bytes at most. */
silt_status silt_scan_rows_open(const silt_scan_file *file, const silt_scan_group *group,
                                size_t batch_size, silt_scan_rows **out, silt_error *err);
bool silt_scan_rows_is_done(const silt_scan_rows *rows);
/* Reads the next stretch of the group; gives NULL if no row of it matches. */
silt_status silt_scan_rows_next(silt_scan_rows *rows, silt_array **batch, silt_error *err);
void silt_scan_rows_drop(silt_scan_rows **rows);
