/* The data files of a write: their names, their ends and their add actions. */
#pragma once

#include "table/write/plan.h"

#include <pthread.h>

typedef struct silt_write_output {
    const silt_write_plan *plan;
    pthread_mutex_t lock; /* Guards the rest. */
    silt_arena *arena;    /* For actions. */
    const char **started; /* The location of every file, finished or not. */
    size_t started_count;
} silt_write_output;

/* Where one partition's row groups go. It serves one thread at a time. */
typedef struct silt_partition_output {
    const silt_bytes *values;    /* As logged. */
    silt_parquet_writer *writer; /* NULL between files. */
    const char *path;            /* Of the open file, within the table. */
    size_t file_count;
} silt_partition_output;

/* Adds `*group`, if there is one, to the partition's file. The file ends if it is then large enough
 * or `is_last` says so; only then is `add` filled in. */
silt_status silt_write_output_append(silt_write_output *output, silt_partition_output *partition,
                                     silt_parquet_group **group, bool is_last,
                                     silt_file_action *add, int64_t *row_count, silt_error *err);
