/* A task's data file, opened: which row groups and rows may match, and where each column comes
 * from. Threads may share it. */
#pragma once

#include "parquet/read.h"
#include "table/scan/spec.h"

typedef struct silt_vector silt_vector;

typedef struct silt_scan_group {
    size_t number;      /* Among the file's row groups. */
    uint64_t first_row; /* Within the file: what deletion vectors count from. */
    size_t row_count;
    uint64_t size; /* About the bytes that the scan's columns take once read. */
} silt_scan_group;

typedef struct silt_scan_file {
    silt_arena arena;
    const silt_scan_spec *spec;
    silt_scan_task task;
    silt_parquet_file *parquet;
    const silt_parquet_column *stored; /* Of the spec's `stored`. */
    silt_array **constants;            /* For each column, its one value, or NULL. */
    silt_vector *hidden, *only;
    silt_scan_group *groups; /* Those that the footer's bounds do not rule out. */
    size_t group_count;
} silt_scan_file;

silt_status silt_scan_file_open(silt_store *store, const silt_scan_spec *spec,
                                const silt_scan_task *task, silt_scan_file **out, silt_error *err);
void silt_scan_file_drop(silt_scan_file **file);

typedef struct silt_row_range {
    size_t first, end;
} silt_row_range;

/* The ascending ranges of a group's rows that bloom filters, dictionaries and page indexes leave.
 */
silt_status silt_scan_file_ranges(const silt_scan_file *file, const silt_scan_group *group,
                                  silt_arena *arena, const silt_row_range **ranges, size_t *count,
                                  silt_error *err);
