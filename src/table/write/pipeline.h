/* Decides when waiting rows become row groups, and keeps waves of them encoding and storing on the
 * pool while the thread that runs the write reads on. */
#pragma once

#include "table/write/wave.h"

typedef struct silt_wave_queue {
    silt_wave *oldest, *newest;
    size_t count;
} silt_wave_queue;

typedef struct silt_write_pipeline {
    const silt_write_plan *plan;
    silt_write_buffer buffer;
    silt_write_output output;
    silt_wave *filling; /* May be NULL. */
    silt_wave_queue encoding, storing;
    size_t wave_count;
    uint64_t encoded_rows;
    silt_buffer adds;
    silt_write_totals totals;
} silt_write_pipeline;

/* The actions will live in `arena`. The pipeline must not be moved once it is in use. */
silt_write_pipeline silt_write_pipeline_new(const silt_write_plan *plan, silt_arena *arena);
/* Keeps a batch of the table's schema, and takes over the order of its runs. */
silt_status silt_write_pipeline_add(silt_write_pipeline *pipeline, const silt_array *batch,
                                    silt_partition_runs *runs, silt_error *err);
/* Writes the rest, and ends every file. */
silt_status silt_write_pipeline_finish(silt_write_pipeline *pipeline, silt_written_files *out,
                                       silt_error *err);
/* Stops all work and removes unfinished files. `output` still lists those that were started. */
void silt_write_pipeline_release(silt_write_pipeline *pipeline);
