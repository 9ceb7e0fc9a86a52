/* OPTIMIZE and REORG: planning gives tasks, any machine runs them, and one commit takes all. */
#pragma once

#include "table/define/column_paths.h"
#include "table/optimize/task.h"

#include <silt/optimize.h>

typedef enum silt_optimize_kind {
    SILT_OPTIMIZE_PLAIN,
    SILT_OPTIMIZE_FULL,
    SILT_OPTIMIZE_AUTO, /* Only where small files have piled up. */
    SILT_OPTIMIZE_PURGE,
    SILT_OPTIMIZE_PURGE_VECTORS /* Leaves dropped columns where they are. */
} silt_optimize_kind;

/* Zero is every default. */
typedef struct silt_optimize_request {
    silt_optimize_kind kind;
    const silt_expr *where; /* Parsed but not bound. */
    silt_column_paths zorder_by;
    double deleted_share;
    silt_file_options files;
    silt_commit_extras extras;
} silt_optimize_request;

typedef struct silt_optimize_plan {
    const silt_optimize_task *tasks;
    size_t task_count;
    const size_t *files; /* The positions of the tasks' files in the snapshot's list. */
    size_t file_count;
    size_t considered_count, partition_count;
    silt_curve_kind curve;
    const char *columns_json; /* The names of the columns that rows are sorted by. */
} silt_optimize_plan;

/* The plan lives in `arena`, and borrows from `table`. */
silt_status silt_optimize_plan_make(silt_snapshot *table, const silt_optimize_request *request,
                                    silt_arena *arena, silt_optimize_plan *out, silt_error *err);

silt_status silt_optimize_table(silt_snapshot *table, const silt_optimize_request *request,
                                silt_optimize_result *out, silt_error *err);

/* One OPTIMIZE, from its plan to its commit. Starts as zero. */
typedef struct silt_optimizing {
    silt_arena arena;
    silt_transaction *transaction;
    silt_optimize_plan plan;
    silt_file_options options; /* For the tasks. */
    silt_buffer added_sizes;   /* int64_t. */
    silt_optimize_result result;
} silt_optimizing;

/* Release `out` after a failure too. */
silt_status silt_optimizing_begin(silt_snapshot *table, const silt_optimize_request *request,
                                  silt_optimizing *out, silt_error *err);
/* Takes new files, and responsibility for them after a failure too. */
silt_status silt_optimizing_stage(silt_optimizing *self, const silt_file_action *adds, size_t count,
                                  silt_error *err);
/* Once every task's files are staged. */
silt_status silt_optimizing_commit(silt_optimizing *self, const silt_optimize_request *request,
                                   silt_error *err);
void silt_optimizing_release(silt_optimizing *self);

/* The latest version and what to do to it, if silt_compact_after would do anything; else NULL. */
silt_snapshot *silt_compaction_after(const silt_transaction *committed,
                                     const silt_file_options *files, silt_optimize_request *out);
/* Follows a commit that wrote rows, if the table asks for auto compaction. The write stands
 * whatever happens here, so a failure is left for the next one to make up. */
void silt_compact_after(const silt_transaction *committed, const silt_file_options *files);
