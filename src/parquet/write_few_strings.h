/* A perfect hash of a dictionary that holds a few short strings, as flags, states and countries do.
 * It finds their codes without a branch. */
#pragma once

#include "parquet/write_values.h"

enum { SILT_MOST_FEW_STRINGS = 64 };

typedef struct silt_few_strings silt_few_strings;

/* Some strings of silt_dense_values. */
typedef struct silt_string_block {
    const char *data;
    const int32_t *starts, *ends;
    size_t count, longest;
} silt_string_block;

/* Indexes the strings of a dictionary page, 1 to SILT_MOST_FEW_STRINGS of them with slack after the
 * last. NULL when memory runs out; the caller frees it. */
silt_few_strings *silt_few_strings_new(silt_bytes plain);
/* False, with nonsense in `codes`, unless it finds every string. */
bool silt_few_strings_find(const silt_few_strings *few, silt_string_block block, uint32_t *codes);
