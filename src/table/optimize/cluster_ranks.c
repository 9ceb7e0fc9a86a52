#include "table/optimize/cluster_ranks.h"

#include "base/block.h"
#include "base/settings.h"
#include "column/select.h"
#include "column/sort.h"
#include "table/optimize/curve.h"

enum { MOST_SAMPLED_ROWS = 1 << 15, SAMPLE_SHARE_OF_MEMORY = 16 };

/* Uneven, since a fixed gap could keep step with a pattern in the rows. */
static uint64_t next_gap(silt_sampler *sample) {
    sample->random = sample->random * UINT64_C(6364136223846793005) + 1;
    return 1 + (sample->random >> 24) % ((UINT64_C(2) << sample->halvings) - 1);
}

static silt_status halve(silt_sampler *sample, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *all = NULL;
    TRY(silt_builder_finish(&sample->rows, &all, err));
    sample->halvings++;
    sample->size /= 2;
    for (size_t row = 0; row < all->length; row += 2)
        silt_builder_range(&sample->rows, all, MIN(row + next_gap(sample) % 2, all->length - 1), 1);
    return SILT_OK;
}

silt_status silt_sampler_add(silt_sampler *sample, const silt_array *batch, silt_error *err) {
    size_t most_size = silt_memory_limit() / SAMPLE_SHARE_OF_MEMORY;
    size_t row_size = silt_array_size(batch) / MAX(batch->length, 1);
    uint64_t first = sample->seen_count;
    sample->seen_count += batch->length;
    for (; sample->next < sample->seen_count; sample->next += next_gap(sample)) {
        silt_builder_range(&sample->rows, batch, sample->next - first, 1);
        sample->size += row_size;
        if (sample->rows.length >= MOST_SAMPLED_ROWS || sample->size > most_size)
            TRY(halve(sample, err));
    }
    return SILT_OK;
}

static silt_status encode(silt_sort_keys *keys, const silt_array *values, silt_error *err) {
    return silt_sort_keys_encode(keys, &values, NULL, 1, values->length, err);
}

static silt_status choose_ends(const silt_array *sample, size_t count, silt_array **out,
                               silt_error *err) {
    SCOPED(silt_sort_keys_release) silt_sort_keys keys = {0};
    SCOPED(silt_block_drop) int32_t *order = NULL;
    SCOPED(silt_block_drop) int32_t *chosen = silt_block_alloc(count * sizeof *chosen);
    TRY_ALLOC(chosen);
    TRY(encode(&keys, sample, err));
    TRY(silt_sort_rows(&keys, &order, err));
    for (size_t i = 0; i < count; i++) chosen[i] = order[((i + 1) * sample->length - 1) / count];
    return silt_array_take(sample, chosen, count, out, err);
}

/* The eight bytes after `prefix`, or an extreme for a string that starts otherwise. */
static uint64_t string_word(silt_bytes text, silt_bytes prefix) {
    int order = silt_bytes_compare((silt_bytes){text.data, MIN(text.size, prefix.size)}, prefix);
    if (order != 0) return order < 0 ? 0 : UINT64_MAX;
    uint64_t word = 0;
    for (size_t i = prefix.size; i < prefix.size + sizeof word; i++)
        word = word << 8 | (i < text.size ? (uint8_t)text.data[i] : 0);
    return word;
}

static void words_of(const silt_ranking *ranking, const silt_array *values, uint64_t *out) {
    if (values->offsets)
        for (size_t row = 0; row < values->length; row++)
            out[row] = string_word(silt_array_bytes(values, row), ranking->prefix);
    else
        silt_sort_words(values, 0, values->length, out);
    for (size_t row = 0; values->null_count && row < values->length; row++)
        if (silt_array_is_null(values, row)) out[row] = 0;
}

/* Of sorted strings, which have their nulls first. */
static silt_bytes shared_prefix(const silt_array *ends, silt_arena *arena) {
    if (ends->null_count == ends->length) return silt_bytes_of("");
    silt_bytes first = silt_array_bytes(ends, ends->null_count);
    silt_bytes last = silt_array_bytes(ends, ends->length - 1);
    size_t size = 0;
    while (size < MIN(first.size, last.size) && first.data[size] == last.data[size]) size++;
    return (silt_bytes){silt_arena_copy(arena, first.data, size), size};
}

/* Words are quicker to search than keys, and will do if they tell all the ranges apart. */
static silt_status try_words(silt_ranking *ranking, const silt_array *ends, silt_arena *arena,
                             silt_error *err) {
    if (!ends->offsets && !silt_type_has_sort_word(ends->type)) return SILT_OK;
    if (ends->offsets) ranking->prefix = shared_prefix(ends, arena);
    uint64_t *words = ARENA_NEW(arena, uint64_t, ranking->count);
    TRY_ALLOC(words && (!ends->offsets || ranking->prefix.data));
    words_of(ranking, ends, words);
    for (size_t i = 1; i < ranking->count; i++)
        if (words[i] == words[i - 1] && ranking->ranks[i] != ranking->ranks[i - 1]) return SILT_OK;
    ranking->words = words;
    return SILT_OK;
}

silt_status silt_ranking_make(const silt_array *sample, unsigned bits, silt_arena *arena,
                              silt_ranking *out, silt_error *err) {
    /* More ranges than values would only repeat them, and they may be long. */
    size_t count = (size_t)1 << bits, scale = 1;
    for (; count / 2 >= sample->length && count > 1; scale *= 2) count /= 2;
    out->count = count;
    SCOPED(silt_array_drop) silt_array *ends = NULL;
    TRY(choose_ends(sample, count, &ends, err));
    TRY(encode(&out->keys, ends, err));
    uint16_t *ranks = ARENA_NEW(arena, uint16_t, count);
    TRY_ALLOC(out->ranks = ranks);
    for (size_t first = 0, end = 0; first < count; first = end) {
        silt_bytes key = silt_sort_key(&out->keys, first);
        while (end < count && silt_bytes_equal(key, silt_sort_key(&out->keys, end))) end++;
        for (size_t i = first; i < end; i++) ranks[i] = (uint16_t)((first + end) * scale / 2);
    }
    return try_words(out, ends, arena, err);
}

/* The binary searches advance together, so that none waits for its own last step. */
silt_status silt_rank_values(const silt_ranking *ranking, const silt_array *values, uint16_t *out,
                             silt_error *err) {
    size_t count = values->length;
    memset(out, 0, count * sizeof *out);
    if (ranking->words) {
        uint64_t words[SILT_CURVE_POINTS];
        words_of(ranking, values, words);
        for (size_t step = ranking->count / 2; step; step /= 2)
            for (size_t i = 0; i < count; i++)
                out[i] += (uint16_t)(step * (ranking->words[out[i] + step - 1] < words[i]));
    } else {
        SCOPED(silt_sort_keys_release) silt_sort_keys keys = {0};
        TRY(encode(&keys, values, err));
        for (size_t step = ranking->count / 2; step; step /= 2)
            for (size_t i = 0; i < count; i++) {
                silt_bytes end = silt_sort_key(&ranking->keys, out[i] + step - 1);
                out[i] += (uint16_t)(step * (silt_bytes_compare(end, silt_sort_key(&keys, i)) < 0));
            }
    }
    for (size_t i = 0; i < count; i++) out[i] = ranking->ranks[out[i]];
    return SILT_OK;
}
