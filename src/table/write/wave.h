/* Row groups of distinct partitions that are encoded together and then stored together. */
#pragma once

#include "base/pool.h"
#include "table/write/buffer.h"

typedef struct silt_wave_group {
    silt_partition *partition;
    silt_span_list rows;
    bool is_last; /* Of its partition. Such a group may have no rows. */
    silt_parquet_group *encoded;
    silt_file_action add; /* Has a path if the group ended a file, */
    int64_t file_rows;    /* of so many rows. */
} silt_wave_group;

typedef struct silt_wave {
    struct silt_wave *next;
    size_t number;  /* From 1. */
    size_t follows; /* The newest wave with a partition of this one, which is stored first; or 0. */
    size_t size;    /* Of its rows, in bytes. */
    silt_write_output *output;
    silt_wave_group *groups;
    size_t group_count;
    silt_buffer picks;
    silt_sized_item *columns;
    silt_job *job;
    silt_arena arena;
} silt_wave;

/* Takes the rows that wait in `partition`. These three give false when memory runs out. */
bool silt_wave_add(silt_wave *wave, silt_partition *partition, bool is_last);
/* Each starts `job`, which must be finished before the next step. */
bool silt_wave_start_encoding(silt_wave *wave);
/* First lets go of the rows. */
bool silt_wave_start_storing(silt_wave *wave, silt_write_buffer *buffer);
/* Cancels its job, and frees it. */
void silt_wave_drop(silt_wave **wave);
