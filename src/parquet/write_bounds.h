/* The least and greatest values of a page, from which those of the chunk and the file follow. */
#pragma once

#include "parquet/write_dictionary.h"

/* Adds `part` to `total`, which starts as zero, borrowing its strings. Both are exact: unlike in
 * silt_bounds_merge, a missing bound means that there is no value, as in a page of NaNs. */
void silt_bounds_cover(silt_bounds *total, const silt_bounds *part, const silt_type *type);
/* The same, but copies the strings that it takes to `arena`; false when memory runs out. */
bool silt_bounds_cover_keeping(silt_bounds *total, const silt_bounds *part, const silt_type *type,
                               silt_arena *arena);

/* Widens `bounds` to cover at least one value of any type but strings. Gives the number of NaNs. */
size_t silt_bounds_cover_numbers(silt_bounds *bounds, const silt_stored_leaf *leaf,
                                 const silt_dense_values *dense);

/* The codes of the least and the greatest of at least one string. */
void silt_bounds_extreme_codes(const silt_dense_values *strings, const uint32_t *codes,
                               uint32_t out[2]);
/* Appends to `candidates` a few of the codes, among which are those of the least and the greatest
 * of these strings. */
void silt_bounds_note_codes(silt_buffer *candidates, const silt_dense_values *strings,
                            const uint32_t *codes, size_t code_count);

/* These set the minimum and maximum of at least one string, and borrow them. */
void silt_bounds_of_strings(silt_bounds *bounds, const silt_dense_values *strings);
void silt_bounds_of_plain_strings(silt_bounds *bounds, silt_bytes plain);
void silt_bounds_of_coded_strings(silt_bounds *bounds, const silt_dictionary *dictionary,
                                  const uint32_t *codes, size_t count);

/* Makes exact bounds into those that a file stores: long strings are cut short, and zeros take the
 * sign that encloses both. Strings are copied to `arena`; false when memory runs out. */
bool silt_bounds_for_file(silt_bounds *bounds, const silt_type *type, silt_arena *arena);
