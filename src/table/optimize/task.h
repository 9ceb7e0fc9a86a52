/* Rewrites one bin: files of one partition. A task is plain data, and needs no transaction. */
#pragma once

#include "table/optimize/curve.h"
#include "table/optimize/rows.h"

typedef struct silt_optimize_task {
    silt_file_set input;
    int64_t output_count; /* Of files, which share the rows evenly; 1 unless they are sorted. */
    silt_curve_kind curve;
    const silt_field_path *columns;
    size_t column_count;
    const char *cluster_tag; /* The columns as JSON, if the new files count as clustered. */
} silt_optimize_task;

static inline uint64_t silt_optimize_task_size(const silt_optimize_task *task) {
    uint64_t size = 0;
    for (size_t i = 0; i < task->input.count; i++) size += (uint64_t)task->input.files[i].size;
    return size;
}

#define SILT_CLUSTERING_PROVIDER "liquid"
#define SILT_CUBE_ID_TAG "ZCUBE_ID"
#define SILT_CUBE_COLUMNS_TAG "ZCUBE_ZORDER_BY"

/* The add actions live in `arena`, and borrow from the task. A failure leaves nothing behind. */
silt_status silt_optimize_task_run(silt_store *store, const silt_optimize_task *task,
                                   const silt_file_options *options, silt_arena *arena,
                                   silt_written_files *out, silt_error *err);

/* As JSON. What is read back lives in `arena`. */
void silt_optimize_task_write(silt_buffer *out, const silt_optimize_task *task);
silt_status silt_optimize_task_read(silt_bytes text, silt_arena *arena, silt_optimize_task *out,
                                    silt_error *err);
