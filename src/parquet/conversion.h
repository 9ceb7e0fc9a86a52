/* From the values that a leaf stores to those of the type that is wanted. */
#pragma once

#include "base/zone.h"
#include "parquet/metadata.h"

typedef enum silt_conversion_kind {
    SILT_CONVERT_COPY,   /* The bits are the same. */
    SILT_CONVERT_BYTES,  /* To strings or binaries, which silt_conversion_apply does not do. */
    SILT_CONVERT_NARROW, /* By way of 64-bit integers. */
    SILT_CONVERT_WIDE,   /* By way of 128-bit integers, to decimals. */
    SILT_CONVERT_FLOAT,  /* To doubles. */
    SILT_CONVERT_INT96
} silt_conversion_kind;

typedef struct silt_conversion {
    const silt_parquet_file *file;
    const silt_parquet_element *element;
    const silt_type *type;
    silt_conversion_kind kind;
    size_t stored_width; /* 0 for strings and binaries with a length in front. */
    size_t width;        /* 1 for booleans, and 0 for strings and binaries. */
    bool is_nanos;
    silt_int128 lowest, highest; /* The stored integers that fit. */
    silt_int128 multiplier;
    bool rebases; /* From the hybrid calendar. */
    const silt_zone *zone;
} silt_conversion;

/* Leaves `out->type` NULL if the leaf cannot be read as `type`. */
silt_status silt_conversion_plan(const silt_parquet_file *file, const silt_parquet_element *element,
                                 const silt_type *type, silt_conversion *out, silt_error *err);

/* Converts `count` values of `stored_width` bytes, which 16 readable bytes must follow. */
silt_status silt_conversion_apply(const silt_conversion *conversion, const char *stored,
                                  size_t count, void *out, silt_error *err);

/* Whether decimals are stored as byte arrays, which are widened to 16 bytes before converting. */
static inline bool silt_conversion_widens_bytes(const silt_conversion *conversion) {
    return conversion->element->physical == SILT_PHYSICAL_BYTE_ARRAY &&
           conversion->kind != SILT_CONVERT_BYTES;
}
