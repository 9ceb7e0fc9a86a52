/* Decides which file actions still count, given them newest first. A logical file is a path with a
 * deletion vector or none; its newest action counts, and a path is live only once. */
#pragma once

#include "base/interner.h"
#include "log/action_set.h"

/* Zero has seen nothing. */
typedef struct silt_reconciler {
    silt_interner keys;
    silt_buffer marks;  /* A byte for each key. */
    bool borrows_paths; /* The actions outlive it. */
} silt_reconciler;

/* Where a file action is in a list of sets. */
typedef struct silt_action_place {
    uint32_t set, row;
} silt_action_place;

/* Records the adds and removes of the sets, which come oldest first and may be NULL. Appends to
 * `counting` the silt_action_place of each that counts, newest first. */
silt_status silt_reconcile_sets(silt_reconciler *reconciler, silt_action_set *const *sets,
                                size_t count, silt_buffer *counting, silt_error *err);
/* Whether an older action counts. Threads may call it together, each with its own `scratch`, whose
 * `failed` shows a lack of memory. */
bool silt_reconciler_allows(const silt_reconciler *reconciler, silt_file_kind kind, silt_bytes path,
                            const silt_vector_descriptor *vector, silt_buffer *scratch);
/* Records an add or remove, and tells whether it counts. `scratch` is as above. */
bool silt_reconciler_admit(silt_reconciler *reconciler, const silt_file_action *action,
                           silt_buffer *scratch);
/* The same for any other action: whether it is the first of its kind, application or domain. */
bool silt_reconciler_admit_other(silt_reconciler *reconciler, const silt_json *action,
                                 silt_buffer *scratch);
void silt_reconciler_release(silt_reconciler *reconciler);

/* A compacted file must hold one action at most for each thing, since its lines have no order. Some
 * writers merely join the commits, newest first; such a file is SILT_CORRUPT. */
silt_status silt_check_compacted(const silt_action_set *set, const char *path, silt_error *err);
