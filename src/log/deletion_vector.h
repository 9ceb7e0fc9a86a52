/* The rows of a data file that are deleted. */
#pragma once

#include "log/actions.h"
#include "store/store.h"

typedef struct silt_vector silt_vector;

/* Checks the checksum, the order and the count, and that no position reaches `row_count`. */
silt_status silt_vector_load(silt_store *store, const char *root,
                             const silt_vector_descriptor *descriptor, uint64_t row_count,
                             silt_vector **out, silt_error *err);
/* Sets bit i of `bits` to `value` for each deleted row `first + i` of `count`; gives how many there
 * are. Threads may call it together. */
size_t silt_vector_mark(const silt_vector *vector, uint64_t first, size_t count, uint8_t *bits,
                        bool value);
void silt_vector_drop(silt_vector **vector);

/* The file that holds a vector; NULL for an inline one. */
silt_status silt_vector_location(const char *root, const silt_vector_descriptor *descriptor,
                                 silt_arena *arena, const char **out, silt_error *err);
