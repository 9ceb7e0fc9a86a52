/* Sorts rows so that those with near values in several columns lie together. */
#pragma once

#include "table/optimize/task.h"

/* The task's rows, as silt_moved_rows_read gives them but along its curve, and how many there are.
 * The stream borrows from the task. */
silt_status silt_cluster_rows(silt_store *store, const silt_optimize_task *task,
                              const silt_file_options *options, silt_stream **out,
                              uint64_t *row_count, silt_error *err);
