/* Turns a folder of Parquet files into a Delta table, in place. Planning lists the files and reads
 * their partitions from their folders; executing inspects their footers (table/convert/task.h);
 * committing writes version 0. */
#pragma once

#include "column/cast.h"
#include "log/transaction.h"

#include <silt/convert.h>

typedef struct silt_convert_request {
    const silt_type *partitions; /* A struct, in the order of the folders; NULL if none is given. */
    bool infer_partitions;       /* Where none is given. */
    const silt_zone *zone;       /* Of timestamps in folder names. */
    silt_convert_statistics statistics;
    bool dry_run;
    /* The files are to be read and not converted, so they need not suit Spark: ints merge with
     * longs, and timestamps may have nanoseconds. */
    bool only_reading;
    const char *name, *description;
    silt_properties properties;
    silt_progress progress;
    silt_commit_extras extras;
} silt_convert_request;

/* A folder on its way to being a table. It lives in the arena that it was planned in. */
typedef struct silt_conversion {
    const char *root;
    silt_names names;            /* Of the files, relative to `root`. */
    silt_file_action *adds;      /* One for each name. Executing gives them statistics. */
    const silt_type *partitions; /* A struct. */

    /* Executing sets the rest. */
    const silt_type *schema; /* With the partition columns. */
    int64_t *row_counts;     /* One for each name. */
} silt_conversion;

/* Lists the folder `root`, and opens no data file. */
silt_status silt_convert_plan(silt_store *store, const char *root,
                              const silt_convert_request *request, silt_arena *arena,
                              silt_conversion *out, silt_error *err);
/* The same for files that are known, with their details. */
silt_status silt_convert_plan_files(const char *root, silt_listing files,
                                    const silt_convert_request *request, silt_arena *arena,
                                    silt_conversion *out, silt_error *err);
/* Runs the tasks on the thread pool, and merges the files' schemas. */
silt_status silt_convert_execute(silt_store *store, silt_conversion *conversion,
                                 const silt_convert_request *request, silt_arena *arena,
                                 silt_error *err);
/* A dry run makes the same checks, and writes nothing. `spent` may be NULL; if it is the
 * conversion's arena, it is released before the checkpoint needs the memory. */
silt_status silt_convert_commit(silt_store *store, const silt_conversion *conversion,
                                const silt_convert_request *request, silt_arena *spent,
                                silt_error *err);

/* All three steps, unless the folder is a Delta table already. `out` lives in `arena`. */
silt_status silt_convert_folder(silt_store *store, const char *root,
                                const silt_convert_request *request, silt_arena *arena,
                                silt_convert_result *out, silt_error *err);
