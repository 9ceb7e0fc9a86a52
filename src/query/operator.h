/* What the operators share. */
#pragma once

#include "column/stream.h"

/* An operator's struct begins with this. */
typedef struct silt_operator {
    silt_stream stream;
    silt_stream *input;
    silt_arena arena;
    void (*release)(struct silt_operator *); /* Frees what the rest of the struct holds. */
} silt_operator;

typedef silt_status (*silt_operator_next)(silt_stream *, silt_array **batch, silt_error *);

/* A zeroed operator of `size` bytes in the place of `*stream`, with that as its input and the same
 * schema. It takes over `arena`, which may be NULL. Gives NULL when memory runs out. */
void *silt_operator_new(size_t size, silt_operator_next next, silt_stream **stream,
                        silt_arena *arena);

/* Fails, naming the setting, if the `size` bytes that `clause` holds are past the memory limit. */
silt_status silt_operator_check_memory(size_t size, const char *clause, silt_error *err);

/* A batch of `schema` that starts with the columns of `batch`, as far as it has room; any further
 * ones are left NULL. Gives NULL when memory runs out. */
silt_array *silt_batch_reshape(const silt_array *batch, const silt_type *schema);

static inline const silt_array *const *silt_columns_of(const silt_array *batch) {
    return (const silt_array *const *)batch->children;
}
