/* Gives rows their places on a task's curve, by the ranks of their keys among those of a sample. */
#pragma once

#include "base/limits.h"
#include "query/held_rows.h"
#include "table/optimize/cluster_ranks.h"
#include "table/optimize/task.h"

/* Zero may be released. */
typedef struct silt_placer {
    const silt_optimize_task *task;
    silt_arena arena;
    silt_sampler sample;
    unsigned bits; /* Of one rank. */
    silt_ranking rankings[SILT_MAX_ZORDER_COLUMNS];
} silt_placer;

/* Release `out` after a failure too. */
silt_status silt_placer_init(silt_placer *out, const silt_optimize_task *task, silt_error *err);
/* `paths` are those of the task's columns in `batch`. */
silt_status silt_placer_sample(silt_placer *self, const silt_array *batch,
                               const silt_field_path *paths, silt_error *err);
/* Once all rows are sampled, and before any is placed. */
silt_status silt_placer_rank(silt_placer *self, silt_error *err);
/* Writes a place for each row. `dictionaries` are those of a held batch, else NULL. */
silt_status silt_placer_place(const silt_placer *self, const silt_array *batch,
                              const silt_array *dictionaries, int64_t *out, silt_error *err);
/* A block of the positions of sealed rows, at most INT32_MAX, in the order of their places. */
silt_status silt_placer_sort(const silt_placer *self, const silt_held_rows *held, int32_t **out,
                             silt_error *err);
void silt_placer_release(silt_placer *self);
