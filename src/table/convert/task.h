/* Inspects some of the files of a conversion. A task and its result are plain data. */
#pragma once

#include "table/convert/convert.h"

typedef struct silt_inspect_task {
    const char *root;
    silt_names files;            /* Relative to `root`. */
    const silt_type *partitions; /* A stored column of one of these names takes the type here. */
    /* The columns that the files are expected to store. Which of them get statistics depends on all
     * files, so a file with other columns gets none unless `schema_is_merged`. */
    const silt_type *schema;
    bool schema_is_merged;
    bool reads_nanoseconds;
    silt_convert_statistics statistics;
    silt_properties configuration; /* The table's. */
} silt_inspect_task;

typedef struct silt_inspected_file {
    int64_t row_count;
    const char *schema; /* As JSON, all nullable; NULL if it is the task's. */
    silt_bytes stats;   /* These two are for the file's add action. */
    silt_properties tags;
} silt_inspected_file;

/* `out` has an entry for each file, which lives in `arena`. */
silt_status silt_inspect_task_run(silt_store *store, const silt_inspect_task *task,
                                  silt_arena *arena, silt_inspected_file *out, silt_error *err);

/* The same on the thread pool. `progress` may be NULL. */
silt_status silt_inspect_in_parallel(silt_store *store, const silt_inspect_task *task,
                                     const silt_progress *progress, silt_arena *arena,
                                     silt_inspected_file *out, silt_error *err);

/* The rounds in which a conversion's files are inspected. It lives in the conversion's arena. */
typedef struct silt_inspection {
    silt_conversion *conversion;
    const silt_convert_request *request;
    silt_arena *arena;
    silt_inspect_task round; /* Of all the files that are due; of none once the work is done. */
    silt_inspected_file *round_results; /* The runner fills in one for each. */
    silt_inspected_file *results;
} silt_inspection;

/* Reads one footer. */
silt_status silt_inspection_start(silt_store *store, silt_conversion *conversion,
                                  const silt_convert_request *request, silt_arena *arena,
                                  silt_inspection *out, silt_error *err);
/* Ends a round. Ending the last completes the conversion. */
silt_status silt_inspection_advance(silt_inspection *inspection, silt_error *err);

/* As JSON, for running on another machine. What is read lives in `arena`. */
void silt_inspect_task_write(silt_buffer *out, const silt_inspect_task *task);
silt_status silt_inspect_task_read(silt_bytes text, silt_arena *arena, silt_inspect_task *out,
                                   silt_error *err);
void silt_inspected_files_write(silt_buffer *out, const silt_inspected_file *files, size_t count);
silt_status silt_inspected_files_read(silt_bytes text, size_t count, silt_arena *arena,
                                      silt_inspected_file *out, silt_error *err);
