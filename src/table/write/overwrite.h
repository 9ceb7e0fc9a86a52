/* What an overwrite removes: every row, those that satisfy a condition, or some partitions. */
#pragma once

#include "table/change/edit.h"

/* Starts as zero. It holds what the transaction borrows, so release it after the commit. */
typedef struct silt_overwrite {
    silt_arena arena;
    silt_scan *scan;
    silt_modify_metrics metrics;
} silt_overwrite;

static inline bool silt_overwrites_partly(const silt_write_request *request) {
    return request->mode == SILT_SAVE_OVERWRITE &&
           (request->replace_where || request->replaces_partitions);
}

/* Call these before and after the new rows are added. `base` is NULL for a new table. */
silt_status silt_overwrite_start(silt_overwrite *overwrite, silt_transaction *transaction,
                                 silt_snapshot *base, const silt_write_request *request,
                                 silt_error *err);
silt_status silt_overwrite_finish(silt_overwrite *overwrite, silt_transaction *transaction,
                                  silt_snapshot *base, const silt_write_request *request,
                                  silt_error *err);
void silt_overwrite_release(silt_overwrite *overwrite);

/* Refuses the transaction's new rows unless all satisfy the parsed condition `where`. */
silt_status silt_overwrite_check_added(silt_transaction *transaction, const silt_expr *where,
                                       const silt_file_options *files, int64_t now_micros,
                                       silt_error *err);
/* The same for new files that no transaction has yet. */
silt_status silt_overwrite_check_files(const silt_modify_setup *setup, const silt_file_action *adds,
                                       size_t count, const silt_expr *where, int64_t now_micros,
                                       silt_error *err);
