#include "query/join_block.h"

#include "base/block.h"
#include "base/pool.h"
#include "column/select.h"
#include "query/operator.h"

enum { ROWS_PER_ITEM = 32768, PAIRS_AT_ONCE = 2048, LOG_HASH_BITS_PER_ROW = 4 };

silt_status silt_join_evaluate_keys(const silt_join *join, const silt_subset *side,
                                    const silt_array *rows, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *wide = silt_subset_widen(side, rows);
    SCOPED(silt_array_drop) silt_array *keys = silt_array_new(join->key_schema, rows->length);
    TRY_ALLOC(wide && keys);
    for (size_t i = 0; i < join->key_count; i++)
        TRY(silt_expr_evaluate(side == join->probe ? join->keys[i].probe : join->keys[i].build,
                               wide, &keys->children[i], err));
    *out = MOVE(keys);
    return SILT_OK;
}

silt_status silt_join_report_second_partner(const silt_join *join, silt_error *err) {
    return join->on_second_partner ? join->on_second_partner(join->context, err) : SILT_OK;
}

static silt_status note_hashes(silt_join_block *block, const silt_array *keys, silt_error *err) {
    block->hash_shift = __builtin_clzll(keys->length) - LOG_HASH_BITS_PER_ROW;
    block->hash_bits = silt_bitmap_new((UINT64_MAX >> block->hash_shift) + 1, false);
    SCOPED(silt_block_drop) uint64_t *hashes = silt_block_alloc(keys->length * sizeof(uint64_t));
    TRY_ALLOC(block->hash_bits && hashes);
    TRY(silt_hash_rows(keys, 0, hashes, err));
    for (size_t row = 0; row < keys->length; row++)
        silt_bit_set(block->hash_bits, hashes[row] >> block->hash_shift);
    return SILT_OK;
}

/* Writes each row's group to `successors`, and clears the bits of rows whose key equals nothing. */
static silt_status group_rows(silt_join_block *block, uint8_t *can_match, silt_error *err) {
    const silt_join *join = block->join;
    size_t count = block->rows->length;
    if (join->key_count == 0) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *keys = NULL;
    TRY(silt_join_evaluate_keys(join, join->build, block->rows, &keys, err));
    for (size_t i = 0; i < join->key_count; i++)
        if (!join->keys[i].nulls_match && keys->children[i]->validity)
            silt_bitmap_and(can_match, keys->children[i]->validity, count);
    TRY(note_hashes(block, keys, err));
    return silt_grouper_add(&block->grouper, silt_columns_of(keys), join->key_count, count,
                            block->successors, block->heads, err);
}

silt_status silt_join_block_build(silt_join_block *block, const silt_join *join, silt_array *rows,
                                  silt_error *err) {
    *block = (silt_join_block){.join = join, .rows = rows};
    if (!rows) return SILT_OK;
    SCOPED(silt_block_drop) uint8_t *can_match = silt_bitmap_new(rows->length, true);
    block->heads = silt_block_alloc(rows->length * sizeof(int32_t));
    block->successors = silt_block_zeroed(rows->length * sizeof(int32_t));
    block->has_partner = silt_bitmap_new(rows->length, false);
    block->residual_columns = silt_block_zeroed(join->build->wide->field_count);
    TRY_ALLOC(can_match && block->heads && block->successors && block->has_partner &&
              block->residual_columns);
    if (join->residual) silt_expr_mark_columns(join->residual, block->residual_columns);

    TRY(group_rows(block, can_match, err));
    memset(block->heads, -1, rows->length * sizeof(int32_t));
    for (size_t row = rows->length; row-- > 0;) {
        if (!silt_bit_get(can_match, row)) continue;
        int32_t *head = &block->heads[block->successors[row]];
        block->successors[row] = *head;
        *head = (int32_t)row;
    }
    return SILT_OK;
}

typedef struct probing {
    silt_join_block *block;
    const silt_array *rows;
    int32_t *partners;
} probing;

static silt_status look_up(const silt_join_block *block, const silt_array *keys, int32_t *found,
                           silt_error *err) {
    SCOPED(silt_block_drop) uint64_t *hashes = silt_block_alloc(keys->length * sizeof(uint64_t));
    SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(2 * keys->length * sizeof(int32_t));
    TRY_ALLOC(hashes && rows);
    TRY(silt_hash_rows(keys, 0, hashes, err));
    size_t count = 0;
    for (size_t row = 0; row < keys->length; row++) {
        rows[count] = (int32_t)row;
        count += silt_bit_get(block->hash_bits, hashes[row] >> block->hash_shift);
    }
    SCOPED(silt_array_drop) silt_array *likely = NULL;
    int32_t *groups = rows + keys->length;
    TRY(silt_array_take(keys, rows, count, &likely, err));
    TRY(silt_grouper_find(&block->grouper, silt_columns_of(likely), keys->child_count, count,
                          groups, err));
    memset(found, SILT_JOIN_UNMATCHED, keys->length * sizeof *found);
    for (size_t i = 0; i < count; i++)
        if (groups[i] >= 0) found[rows[i]] = block->heads[groups[i]];
    return SILT_OK;
}

/* Gives each row the first of the block's that have its key. */
static silt_status find_candidates(void *context, size_t item, silt_error *err) {
    const probing *probe = context;
    const silt_join_block *block = probe->block;
    const silt_join *join = block->join;
    size_t first = item * ROWS_PER_ITEM;
    size_t count = MIN((size_t)ROWS_PER_ITEM, probe->rows->length - first);
    int32_t *found = probe->partners + first;
    if (join->key_count == 0) {
        memset(found, 0, count * sizeof *found);
        return SILT_OK;
    }
    SCOPED(silt_array_drop) silt_array *rows = silt_array_slice(probe->rows, first, count);
    SCOPED(silt_array_drop) silt_array *keys = NULL;
    TRY_ALLOC(rows);
    TRY(silt_join_evaluate_keys(join, join->probe, rows, &keys, err));
    return look_up(block, keys, found, err);
}

static silt_status accept_candidates(const probing *probe, silt_error *err) {
    silt_join_block *block = probe->block;
    bool has_second = false;
    for (size_t i = 0; i < probe->rows->length; i++) {
        int32_t row = probe->partners[i];
        if (row < 0) continue;
        has_second |= block->successors[row] >= 0;
        for (; row >= 0 && !silt_bit_get(block->has_partner, (size_t)row);
             row = block->successors[row])
            silt_bit_set(block->has_partner, (size_t)row);
    }
    return has_second ? silt_join_report_second_partner(block->join, err) : SILT_OK;
}

typedef struct pairs {
    int32_t probe[PAIRS_AT_ONCE], build[PAIRS_AT_ONCE];
    size_t count;
} pairs;

static silt_status test_pairs(const probing *probe, pairs *tried, silt_error *err) {
    silt_join_block *block = probe->block;
    const silt_join *join = block->join;
    size_t count = tried->count;
    if (count == 0) return SILT_OK;
    tried->count = 0;
    TRY(silt_progress_report(&join->progress, "rows", (uint64_t)tried->probe[0],
                             probe->rows->length, err));
    SCOPED(silt_array_drop) silt_array *wide = silt_array_new(join->probe->wide, count);
    SCOPED(silt_block_drop) uint8_t *holds = NULL;
    TRY_ALLOC(wide);
    const bool *wanted = block->residual_columns;
    TRY(silt_subset_take(join->probe, probe->rows, tried->probe, wanted, wide, err));
    TRY(silt_subset_take(join->build, block->rows, tried->build, wanted, wide, err));
    TRY(silt_expr_select(join->residual, wide, &holds, err));
    bool has_second = false;
    for (size_t i = 0; (i = silt_bitmap_find(holds, i, count, true)) < count; i++) {
        int32_t *partner = &probe->partners[tried->probe[i]];
        has_second |= *partner >= 0;
        if (*partner < 0) *partner = tried->build[i];
        silt_bit_set(block->has_partner, (size_t)tried->build[i]);
    }
    return has_second ? silt_join_report_second_partner(join, err) : SILT_OK;
}

static silt_status test_candidates(const probing *probe, silt_error *err) {
    pairs tried = {.count = 0};
    for (size_t i = 0; i < probe->rows->length; i++) {
        int32_t row = probe->partners[i];
        probe->partners[i] = SILT_JOIN_UNMATCHED;
        for (; row >= 0; row = probe->block->successors[row]) {
            tried.probe[tried.count] = (int32_t)i;
            tried.build[tried.count++] = row;
            if (tried.count == PAIRS_AT_ONCE) TRY(test_pairs(probe, &tried, err));
        }
    }
    return test_pairs(probe, &tried, err);
}

silt_status silt_join_block_probe(silt_join_block *block, const silt_array *rows, int32_t *partners,
                                  silt_error *err) {
    if (!block->rows) {
        memset(partners, SILT_JOIN_UNMATCHED, rows->length * sizeof *partners);
        return SILT_OK;
    }
    probing probe = {block, rows, partners};
    TRY(silt_parallel_for((rows->length + ROWS_PER_ITEM - 1) / ROWS_PER_ITEM, find_candidates,
                          &probe, err));
    return block->join->residual ? test_candidates(&probe, err) : accept_candidates(&probe, err);
}

silt_status silt_join_block_finish(silt_join_block *block, silt_error *err) {
    const silt_join *join = block->join;
    if (!block->rows || !join->on_left_over) return SILT_OK;
    size_t count = 0;
    int32_t *rows = block->heads;
    for (size_t row = 0; row < block->rows->length; row++) {
        rows[count] = (int32_t)row;
        count += !silt_bit_get(block->has_partner, row);
    }
    return count ? join->on_left_over(join->context, block->rows, rows, count, err) : SILT_OK;
}

void silt_join_block_release(silt_join_block *block) {
    silt_array_drop(&block->rows);
    silt_grouper_release(&block->grouper);
    silt_block_drop(&block->heads);
    silt_block_drop(&block->successors);
    silt_block_drop(&block->hash_bits);
    silt_block_drop(&block->has_partner);
    silt_block_drop(&block->residual_columns);
}
