/* Runs the join of a MERGE, and does with each row what the first clause that takes it says. */
#pragma once

#include "table/change/merge_plan.h"
#include "table/scan/scan.h"

typedef struct silt_merge_work {
    const silt_merge_plan *plan;
    silt_transaction *transaction;
    const silt_file_options *files;
    silt_scan *scan; /* Of the plan's `target`. */
    silt_modify *modify;
    silt_merge_outcome *outcome; /* Gets the numbers of rows. */
    silt_write_totals inserted;
} silt_merge_work;

/* Writes the inserted rows, and gives the other changes to `modify`. May empty `source`. */
silt_status silt_merge_rows(silt_merge_work *work, silt_pile *source, silt_error *err);
