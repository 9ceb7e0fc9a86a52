/* Per row there are only look-ups. An entry is hashed once, and compared once in each page. */
#include "parquet/write_codes.h"

#include "parquet/write_bounds.h"

static uint32_t *words_of(const silt_buffer *buffer) { return (void *)buffer->data; }

static bool clear_words(silt_buffer *buffer, size_t count) {
    buffer->size = 0;
    silt_buffer_fill(buffer, 0, count * sizeof(uint32_t));
    return !buffer->failed;
}

bool silt_code_map_start(silt_code_map *map, const silt_array *source) {
    silt_array_drop(&map->source);
    map->source = silt_array_retain(source);
    map->page = 0;
    silt_leaf_values all = {.array = source, .count = source->length};
    return silt_dense_load(&map->entries, map->leaf, &all) &&
           clear_words(&map->new_codes, all.count) && clear_words(&map->last_pages, all.count);
}

static bool pick_strings(silt_dense_values *picked, const silt_dense_values *entries,
                         const uint32_t *codes) {
    int32_t *starts = silt_scratch_words(&picked->start_store, picked->count);
    int32_t *ends = silt_scratch_words(&picked->end_store, picked->count);
    if (!starts || !ends) return false;
    size_t size = 0;
    for (size_t i = 0; i < picked->count; i++) {
        starts[i] = entries->starts[codes[i]];
        ends[i] = entries->ends[codes[i]];
        size += (size_t)(ends[i] - starts[i]);
    }
    picked->data = entries->data;
    picked->starts = starts;
    picked->ends = ends;
    picked->string_bytes = size;
    return true;
}

/* Fills `picked` with the entries of these codes. */
static bool pick(silt_code_map *map, const uint32_t *codes, size_t count) {
    size_t width = silt_dense_width(map->leaf);
    map->picked.count = count;
    if (width == 0) return pick_strings(&map->picked, &map->entries, codes);
    void *into = silt_scratch_words(&map->picked.data_store, count * (width / sizeof(uint32_t)));
    if (!into) return false;
    const void *from = map->entries.data;
    if (width == sizeof(uint32_t))
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)into)[i] = ((const uint32_t *)from)[codes[i]];
    else if (width == sizeof(uint64_t))
        for (size_t i = 0; i < count; i++)
            ((uint64_t *)into)[i] = ((const uint64_t *)from)[codes[i]];
    else
        for (size_t i = 0; i < count; i++)
            ((silt_int128 *)into)[i] = ((const silt_int128 *)from)[codes[i]];
    map->picked.data = into;
    return true;
}

static bool load_given(silt_code_map *map, const silt_leaf_values *values) {
    const uint32_t *codes = values->array->values;
    map->given = codes + values->first;
    map->given_count = values->count;
    if (!values->positions) return true;
    uint32_t *given = silt_scratch_words(&map->given_store, values->count);
    if (!given) return false;
    for (size_t i = 0; i < values->count; i++) given[i] = codes[values->positions[i]];
    map->given = given;
    return true;
}

/* The first loop only reads the table. Storing to it for every row would make each load of a common
 * code wait for the store before. */
static bool find_met(silt_code_map *map, uint32_t page) {
    uint32_t *restrict met = silt_scratch_words(&map->met, map->given_count);
    if (!met) return false;
    uint32_t *last_pages = words_of(&map->last_pages);
    const uint32_t *given = map->given;
    if (map->page != page) map->unmet_count = map->entries.count;
    map->page = page;
    size_t candidates = 0, found = 0;
#pragma GCC unroll 4
    for (size_t i = 0, count = map->unmet_count ? map->given_count : 0; i < count; i++) {
        uint32_t code = met[candidates] = given[i];
        candidates += last_pages[code] != page;
    }
    for (size_t i = 0; i < candidates; i++) {
        uint32_t code = met[found] = met[i];
        found += last_pages[code] != page;
        last_pages[code] = page;
    }
    map->met_count = found;
    map->unmet_count -= found;
    return true;
}

static bool map_met(silt_code_map *map, silt_dictionary *dictionary) {
    uint32_t *unmapped = silt_scratch_words(&map->unmapped, map->met_count);
    uint32_t *assigned = silt_scratch_words(&map->assigned, map->met_count);
    if (!unmapped || !assigned) return false;
    uint32_t *new_codes = words_of(&map->new_codes);
    const uint32_t *met = words_of(&map->met);
    size_t count = 0;
    for (size_t i = 0; i < map->met_count; i++) {
        unmapped[count] = met[i];
        count += new_codes[met[i]] == 0;
    }
    if (count == 0) return true;
    if (!pick(map, unmapped, count) ||
        !silt_dictionary_encode(dictionary, silt_dense_width(map->leaf), &map->picked, assigned))
        return false;
    for (size_t i = 0; i < count; i++) new_codes[unmapped[i]] = assigned[i] + 1;
    return true;
}

static void look_up(const silt_code_map *map, const uint32_t *codes, size_t count,
                    uint32_t *restrict out) {
    const uint32_t *new_codes = words_of(&map->new_codes);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) out[i] = new_codes[codes[i]] - 1;
}

bool silt_code_map_translate(silt_code_map *map, const silt_leaf_values *values,
                             uint32_t page_number, silt_dictionary *dictionary, uint32_t *out) {
    if (!load_given(map, values) || !find_met(map, page_number + 1) || !map_met(map, dictionary))
        return false;
    look_up(map, map->given, map->given_count, out);
    return true;
}

bool silt_code_map_cover(silt_code_map *map, silt_bounds *bounds, size_t *nan_count,
                         silt_buffer *candidates) {
    const uint32_t *codes = words_of(&map->met);
    size_t count = map->met_count;
    if (map->leaf->width == 0) {
        if (count == 0) return true;
        uint32_t extremes[2], *next = (void *)silt_buffer_reserve(candidates, sizeof extremes);
        if (!next || !pick(map, codes, count)) return false;
        silt_bounds_extreme_codes(&map->picked, codes, extremes);
        look_up(map, extremes, COUNT_OF(extremes), next);
        candidates->size += sizeof extremes;
        return true;
    }
    if (silt_type_is_floating(map->leaf->type)) { /* Every NaN counts. */
        codes = map->given;
        count = map->given_count;
    }
    if (count == 0) return true;
    if (!pick(map, codes, count)) return false;
    *nan_count += silt_bounds_cover_numbers(bounds, map->leaf, &map->picked);
    return true;
}

void silt_code_map_release(silt_code_map *map) {
    silt_array_drop(&map->source);
    silt_dense_release(&map->entries);
    silt_dense_release(&map->picked);
    silt_buffer_release(&map->new_codes);
    silt_buffer_release(&map->last_pages);
    silt_buffer_release(&map->given_store);
    silt_buffer_release(&map->met);
    silt_buffer_release(&map->unmapped);
    silt_buffer_release(&map->assigned);
}
