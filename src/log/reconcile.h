/* Decides which file actions still count, given them newest first. A logical file is a path with a
 * deletion vector or none; its newest action counts, and a path is live only once. */
#pragma once

#include "base/interner.h"
#include "log/actions.h"

/* Zero has seen nothing. */
typedef struct silt_reconciler {
    silt_interner keys;
    silt_buffer marks; /* A byte for each key. */
} silt_reconciler;

/* These build keys in `scratch`, and show a lack of memory by its `failed`. */

/* Records an add or remove, and tells whether it counts. */
bool silt_reconciler_admit(silt_reconciler *reconciler, const silt_file_action *action,
                           silt_buffer *scratch);
/* Whether an older action would count, recording nothing. Threads may call it together. */
bool silt_reconciler_allows(const silt_reconciler *reconciler, silt_file_kind kind, silt_bytes path,
                            const silt_vector_descriptor *vector, silt_buffer *scratch);
void silt_reconciler_release(silt_reconciler *reconciler);

/* The same for every spelling of a path. It is `path` itself, or in `scratch`. */
silt_bytes silt_path_key(silt_bytes path, silt_buffer *scratch);
