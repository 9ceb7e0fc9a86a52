/* The new file of a rewrite. Its row groups are made on the pool, and join it in order. */
#pragma once

#include "table/change/rewrite_group.h"
#include "table/write/output.h"

typedef struct silt_rewrite_output {
    silt_arena arena;
    silt_rewrite_group *oldest, *newest;
    size_t started_count, started_size;
    silt_write_output output;
    silt_partition_output partition;
    bool is_finished;
} silt_rewrite_output;

/* In place, as it points into itself. Borrows what it is given. */
void silt_rewrite_output_init(silt_rewrite_output *self, const silt_rewrite_plan *plan,
                              const silt_bytes *partition_values);
/* Takes over the group, after a failure too. Waits while too many are being made. */
silt_status silt_rewrite_output_add(silt_rewrite_output *self, silt_rewrite_group **group,
                                    silt_error *err);
silt_status silt_rewrite_output_finish(silt_rewrite_output *self, silt_arena *arena,
                                       silt_rewritten_file *out, silt_error *err);
/* Removes the new file unless it was finished. */
void silt_rewrite_output_release(silt_rewrite_output *self);
