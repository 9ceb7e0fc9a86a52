/* Reads chosen rows of the table and writes them again: to the change feed, or as new versions. */
#pragma once

#include "table/change/modify.h"
#include "table/change/modify_values.h"
#include "table/scan/scan.h"

typedef enum silt_copy_purpose {
    SILT_FEED_DELETES,
    SILT_FEED_INSERTS,
    SILT_FEED_UPDATES, /* Each row before and after. */
    SILT_NEW_VERSIONS  /* To data files, with their row ids. */
} silt_copy_purpose;

typedef struct silt_row_copy {
    const silt_modify_setup *setup;
    silt_copy_purpose purpose;
    const silt_scan_task *tasks;
    size_t task_count;
    /* For updated rows: a flag for each column, and for each task the values of those columns. */
    const bool *changed;
    const silt_value_queue *const *values;
} silt_row_copy;

/* The actions live in `arena`. A failure leaves nothing behind. */
silt_status silt_copy_rows(const silt_row_copy *copy, silt_arena *arena, silt_written_files *out,
                           silt_error *err);
/* Takes back files that were written under `root`, as far as storage allows. */
void silt_discard_written(silt_store *store, const char *root, const silt_file_action *files,
                          size_t count);
