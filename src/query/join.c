/* A building side that fits in the budget is one block, and the probing side streams past it. A
 * larger one is divided by hash, again and again while that helps. What hashing cannot divide (one
 * key, or no key at all) is taken block by block, reading its probing side once for each. */
#include "query/join_block.h"

#include "base/block.h"
#include "column/select.h"

enum {
    MOST_PARTS = 64,
    HASH_TABLE_BYTES_PER_ROW = 64,
    BATCHES_IN_BUDGET = 4,
    MAX_BATCH_SIZE = 16 << 20
};

silt_pile silt_join_pile(const silt_join *join, silt_spill *spill) {
    return (silt_pile){join->build->narrow, spill, join->budget, HASH_TABLE_BYTES_PER_ROW};
}

bool silt_join_keeps_order(const silt_join *join, const silt_pile *build) {
    return build->size <= join->budget;
}

static silt_pile_reader read_batches(const silt_join *join, const silt_pile *pile) {
    return silt_pile_read(pile, MIN(join->budget / BATCHES_IN_BUDGET, (size_t)MAX_BATCH_SIZE));
}

/* Block by block */

/* What one block needs to know of the others. */
typedef struct block_series {
    uint8_t *had_partner; /* A bit for each probing row; NULL if there is only one block. */
    bool is_last;
} block_series;

static silt_status reconcile(const silt_join *join, block_series series, size_t first, size_t count,
                             int32_t *partners, silt_error *err) {
    bool has_second = false;
    for (size_t i = 0; i < count; i++) {
        bool had_partner = silt_bit_get(series.had_partner, first + i), has = partners[i] >= 0;
        has_second |= had_partner && has;
        if (has) silt_bit_set(series.had_partner, first + i);
        if (had_partner || (!has && !series.is_last)) partners[i] = SILT_JOIN_ELSEWHERE;
    }
    return has_second ? silt_join_report_second_partner(join, err) : SILT_OK;
}

static silt_status probe_block(silt_join_block *block, silt_stream *probe, block_series series,
                               silt_error *err) {
    const silt_join *join = block->join;
    for (size_t first = 0;;) {
        SCOPED(silt_array_drop) silt_array *rows = NULL;
        TRY(probe->next(probe, &rows, err));
        if (!rows) return silt_join_block_finish(block, err);
        SCOPED(silt_block_drop)
        int32_t *partners = silt_block_alloc(rows->length * sizeof(int32_t));
        TRY_ALLOC(partners);
        TRY(silt_join_block_probe(block, rows, partners, err));
        if (series.had_partner) TRY(reconcile(join, series, first, rows->length, partners, err));
        if (join->on_probed) TRY(join->on_probed(join->context, rows, block->rows, partners, err));
        first += rows->length;
    }
}

static silt_status join_next_block(const silt_join *join, silt_pile_reader *blocks,
                                   silt_stream *probe, block_series series, silt_error *err) {
    SCOPED(silt_join_block_release) silt_join_block block = {0};
    silt_array *rows;
    TRY(blocks->stream.next(&blocks->stream, &rows, err));
    TRY(silt_join_block_build(&block, join, rows, err));
    series.is_last = silt_pile_reader_is_done(blocks);
    return probe_block(&block, probe, series, err);
}

static silt_status join_blocks(const silt_join *join, const silt_pile *build,
                               const silt_pile *probe, silt_error *err) {
    SCOPED(silt_block_drop) uint8_t *had_partner = NULL;
    if (build->size > join->budget)
        TRY_ALLOC(had_partner = silt_bitmap_new(probe->row_count, false));
    silt_pile_reader blocks = silt_pile_read(build, join->budget);
    do {
        TRY(silt_progress_report(&join->progress, "rows", 0, probe->row_count, err));
        silt_pile_reader batches = read_batches(join, probe);
        TRY(join_next_block(join, &blocks, &batches.stream, (block_series){had_partner}, err));
    } while (!silt_pile_reader_is_done(&blocks));
    return SILT_OK;
}

/* Dividing */

typedef struct division {
    const silt_join *join;
    uint64_t depth; /* From 1. Seeds the hash, so that a part divides anew; a block's is 0. */
    size_t count;
    silt_spill spill;
    silt_pile build[MOST_PARTS], probe[MOST_PARTS];
} division;

static void division_drop(division **pointer) {
    division *parts = MOVE(*pointer);
    if (!parts) return;
    for (size_t i = 0; i < parts->count; i++) {
        silt_pile_release(&parts->build[i]);
        silt_pile_release(&parts->probe[i]);
    }
    silt_spill_release(&parts->spill);
    free(parts);
}

static silt_status choose_parts(const division *parts, const silt_subset *side,
                                const silt_array *rows, uint8_t *chosen, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *keys = NULL;
    SCOPED(silt_block_drop) uint64_t *hashes = silt_block_alloc(rows->length * sizeof(uint64_t));
    TRY_ALLOC(hashes);
    TRY(silt_join_evaluate_keys(parts->join, side, rows, &keys, err));
    TRY(silt_hash_rows(keys, parts->depth, hashes, err));
    for (size_t row = 0; row < rows->length; row++)
        chosen[row] = (uint8_t)((hashes[row] >> 32) * parts->count >> 32);
    return SILT_OK;
}

static silt_status divide_batch(const division *parts, const silt_subset *side,
                                const silt_array *rows, silt_pile *piles, silt_error *err) {
    if (parts->count == 1) return silt_pile_add(piles, rows, err);
    SCOPED(silt_block_drop) uint8_t *chosen = silt_block_alloc(rows->length);
    SCOPED(silt_block_drop) int32_t *order = silt_block_alloc(rows->length * sizeof(int32_t));
    TRY_ALLOC(chosen && order);
    TRY(choose_parts(parts, side, rows, chosen, err));
    size_t ends[MOST_PARTS + 1] = {0};
    for (size_t row = 0; row < rows->length; row++) ends[chosen[row] + 1]++;
    for (size_t i = 1; i < parts->count; i++) ends[i] += ends[i - 1];
    for (size_t row = 0; row < rows->length; row++) order[ends[chosen[row]]++] = (int32_t)row;
    for (size_t i = 0, first = 0; i < parts->count; first = ends[i++]) {
        SCOPED(silt_array_drop) silt_array *part = NULL;
        TRY(silt_array_take(rows, order + first, ends[i] - first, &part, err));
        TRY(silt_pile_add(&piles[i], part, err));
    }
    return SILT_OK;
}

static silt_status divide(const division *parts, const silt_subset *side, silt_stream *stream,
                          silt_pile *piles, silt_error *err) {
    for (uint64_t done = 0;;) {
        SCOPED(silt_array_drop) silt_array *rows = NULL;
        TRY(silt_progress_report(&parts->join->progress, "rows", done, 0, err));
        TRY(stream->next(stream, &rows, err));
        if (!rows) return SILT_OK;
        TRY(divide_batch(parts, side, rows, piles, err));
        done += rows->length;
    }
}

static silt_status join_divided(const silt_join *join, silt_pile *build, silt_stream *probe,
                                uint64_t depth, silt_error *err) {
    SCOPED(division_drop) division *parts = calloc(1, sizeof *parts);
    TRY_ALLOC(parts);
    parts->join = join;
    parts->depth = depth;
    parts->count = join->key_count ? MIN(2 * (build->size / join->budget + 1), MOST_PARTS) : 1;
    for (size_t i = 0; i < parts->count; i++) {
        parts->build[i] = (silt_pile){build->schema, &parts->spill, 0, build->row_overhead};
        parts->probe[i] = (silt_pile){join->probe->narrow, &parts->spill};
    }
    /* Recursion ends, because a part that is divided again has at most half of this size. */
    uint64_t divisible = build->size / 2;
    silt_pile_reader built = read_batches(join, build);
    TRY(divide(parts, join->build, &built.stream, parts->build, err));
    silt_pile_release(build);
    TRY(divide(parts, join->probe, probe, parts->probe, err));
    for (size_t i = 0; i < parts->count; i++) {
        silt_pile *part = &parts->build[i];
        silt_pile_reader probes = read_batches(join, &parts->probe[i]);
        TRY(part->size > join->budget && part->size <= divisible
                ? join_divided(join, part, &probes.stream, depth + 1, err)
                : join_blocks(join, part, &parts->probe[i], err));
    }
    return SILT_OK;
}

silt_status silt_join_run(const silt_join *join, silt_pile *build, silt_stream *probe,
                          silt_error *err) {
    if (!silt_join_keeps_order(join, build)) return join_divided(join, build, probe, 1, err);
    silt_pile_reader blocks = silt_pile_read(build, join->budget);
    return join_next_block(join, &blocks, probe, (block_series){0}, err);
}
