/* Turns the codes of another dictionary into those of the one being written, which takes in an
 * entry only when a row uses it. */
#pragma once

#include "parquet/write_dictionary.h"

/* Zero but for `leaf` is ready to be started. */
typedef struct silt_code_map {
    const silt_stored_leaf *leaf;
    silt_array *source;
    silt_dense_values entries; /* All of `source`. */
    /* A uint32_t for each entry: its new code, and the last page that used it; both plus one. */
    silt_buffer new_codes, last_pages;
    uint32_t page;
    size_t unmet_count; /* The entries that `page` has not used. */

    /* Of the last translation: its old codes, and those that were new to the page. */
    const uint32_t *given;
    size_t given_count, met_count;
    silt_buffer given_store, met, unmapped, assigned;
    silt_dense_values picked;
} silt_code_map;

/* These are false when memory runs out. */

bool silt_code_map_start(silt_code_map *map, const silt_array *source);
/* Writes the new code of each value. `dictionary` must have room for all of `entries`. */
bool silt_code_map_translate(silt_code_map *map, const silt_leaf_values *values,
                             uint32_t page_number, silt_dictionary *dictionary, uint32_t *out);
/* Makes a page's statistics cover the last translation. For strings, it appends the new codes that
 * may be the least or the greatest to `candidates`. */
bool silt_code_map_cover(silt_code_map *map, silt_bounds *bounds, size_t *nan_count,
                         silt_buffer *candidates);
void silt_code_map_release(silt_code_map *map);
