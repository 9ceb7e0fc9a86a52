#include "table/change/merge_source.h"

#include "column/hash.h"
#include "column/select.h"
#include "expr/tree.h"
#include "parquet/write_bounds.h"

enum {
    /* Few keys are listed, which also skips by bloom filters and tells partitions apart. */
    MOST_LISTED = 1000,
    MOST_LISTED_BYTES = 1 << 20,
    ROWS_AT_ONCE = 1024
};

/* The values that one key takes in the source. */
typedef struct key_values {
    bool is_too_many;
    silt_grouper distinct;
    const silt_expr **listed; /* Literals, after a free place for the operand of IN. */
    size_t listed_count;
    silt_bounds range;
    silt_arena range_strings;
} key_values;

typedef struct key_summary {
    key_values *keys;
    size_t count;
} key_summary;

static void key_summary_release(key_summary *summary) {
    for (size_t i = 0; summary->keys && i < summary->count; i++) {
        silt_grouper_release(&summary->keys[i].distinct);
        silt_arena_release(&summary->keys[i].range_strings);
    }
}

static const silt_expr *literal_of(silt_arena *arena, const silt_array *values, size_t row) {
    return silt_expr_literal(arena, values->type, silt_array_value(values, row));
}

static silt_status list_values(key_values *key, const silt_array *values, silt_arena *arena,
                               silt_error *err) {
    int32_t groups[ROWS_AT_ONCE], first_rows[ROWS_AT_ONCE];
    if (!key->listed) TRY_ALLOC(key->listed = ARENA_NEW(arena, const silt_expr *, MOST_LISTED + 1));
    for (size_t first = 0; !key->is_too_many && first < values->length; first += ROWS_AT_ONCE) {
        SCOPED(silt_array_drop)
        silt_array *some =
            silt_array_slice(values, first, MIN((size_t)ROWS_AT_ONCE, values->length - first));
        TRY_ALLOC(some);
        TRY(silt_grouper_add(&key->distinct, (const silt_array *[]){some}, 1, some->length, groups,
                             first_rows, err));
        key->is_too_many =
            key->distinct.count > MOST_LISTED || key->distinct.size > MOST_LISTED_BYTES;
        for (size_t i = 0; !key->is_too_many && key->listed_count < key->distinct.count; i++)
            TRY_ALLOC(key->listed[++key->listed_count] = literal_of(arena, some, first_rows[i]));
    }
    return SILT_OK;
}

static silt_status widen_range(key_values *key, const silt_array *values, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena strings = {0};
    silt_bounds range;
    TRY(silt_array_bounds(values, &strings, &range, err));
    silt_bounds_cover(&range, &key->range, values->type);
    if (range.has_min)
        TRY_ALLOC(silt_value_keep(values->type, &range.min, &strings) &&
                  silt_value_keep(values->type, &range.max, &strings));
    key->range = range;
    silt_arena_release(&key->range_strings);
    silt_arena_adopt(&key->range_strings, &strings);
    return SILT_OK;
}

static silt_status note_values(key_values *key, const silt_array *values, silt_arena *arena,
                               silt_error *err) {
    TRY(widen_range(key, values, err));
    if (key->is_too_many) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *present = NULL;
    if (values->validity) TRY(silt_array_filter(values, values->validity, &present, err));
    return list_values(key, present ? present : values, arena, err);
}

static bool can_filter(const silt_merge_plan *plan, size_t key) {
    const silt_type *type = plan->join.keys[key].build->type;
    return plan->target_keys[key] && !silt_type_is_nested(type) && !silt_type_is_interval(type);
}

static silt_status add_batch(const silt_merge_plan *plan, const silt_array *batch,
                             key_summary *summary, silt_pile *rows, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *wide = silt_array_new(plan->source.wide, batch->length);
    TRY_ALLOC(wide);
    for (size_t i = 0; i < batch->child_count; i++)
        wide->children[plan->names.source_start + i] = silt_array_retain(batch->children[i]);
    for (size_t i = 0; i < summary->count; i++) {
        if (!can_filter(plan, i)) continue;
        SCOPED(silt_array_drop) silt_array *values = NULL;
        TRY(silt_expr_evaluate(plan->join.keys[i].build, wide, &values, err));
        TRY(note_values(&summary->keys[i], values, plan->names.arena, err));
    }
    SCOPED(silt_array_drop) silt_array *narrow = silt_subset_narrow(&plan->source, wide);
    TRY_ALLOC(narrow);
    return silt_pile_add(rows, narrow, err);
}

/* The functions that put the filter together give NULL when memory runs out. */

static const silt_expr *call_two(silt_arena *arena, const char *name, const silt_expr *left,
                                 const silt_expr *right) {
    return silt_expr_call(arena, name, (const silt_expr *[]){left, right}, 2);
}

static const silt_expr *connect(silt_arena *arena, const char *name, const silt_expr **parts,
                                size_t count) {
    return count == 1 ? parts[0] : silt_expr_call(arena, name, parts, count);
}

static const silt_expr *boolean(silt_arena *arena, bool value) {
    return silt_expr_literal(arena, silt_type_of(SILT_TYPE_BOOLEAN),
                             (silt_value){.integer = value});
}

static const silt_expr *range_filter(silt_arena *arena, const silt_expr *operand,
                                     const silt_type *type, const key_values *key) {
    const silt_expr *filter =
        call_two(arena, "and",
                 call_two(arena, ">=", operand, silt_expr_literal(arena, type, key->range.min)),
                 call_two(arena, "<=", operand, silt_expr_literal(arena, type, key->range.max)));
    if (!key->range.may_hold_nan) return filter;
    return call_two(arena, "or", filter, silt_expr_call(arena, "isnan", &operand, 1));
}

static const silt_expr *key_filter(const silt_merge_plan *plan, size_t index, key_values *key) {
    silt_arena *arena = plan->names.arena;
    const silt_type *type = plan->join.keys[index].build->type;
    const silt_expr *operand =
        silt_expr_cast_node(arena, plan->target_keys[index], type, SILT_CAST_ANSI);
    const silt_expr *filter = boolean(arena, false);
    if (key->is_too_many) {
        filter = range_filter(arena, operand, type, key);
    } else if (key->listed_count) {
        key->listed[0] = operand;
        filter = silt_expr_call(arena, "in", key->listed, key->listed_count + 1);
    }
    if (!key->range.null_count || !plan->join.keys[index].nulls_match) return filter;
    /* Without the cast, since statistics count only the nulls of a column itself. */
    return call_two(arena, "or", filter,
                    silt_expr_call(arena, "isnull", &plan->target_keys[index], 1));
}

static silt_status make_filter(const silt_merge_plan *plan, const key_summary *summary,
                               bool has_rows, const silt_expr **out, silt_error *err) {
    silt_arena *arena = plan->names.arena;
    size_t count = plan->target_condition_count, unmatched = plan->unmatched_condition_count;
    *out = NULL;
    if (unmatched < plan->group_sizes[SILT_GROUP_NOT_MATCHED_BY_SOURCE]) return SILT_OK;
    const silt_expr **parts = ARENA_NEW(arena, const silt_expr *, count + summary->count + 1);
    TRY_ALLOC(parts);
    memcpy(parts, plan->target_conditions, count * sizeof *parts);
    for (size_t i = 0; i < summary->count; i++)
        if (can_filter(plan, i)) parts[count++] = key_filter(plan, i, &summary->keys[i]);
    if (!has_rows) parts[count++] = boolean(arena, false);
    if (count == 0) return SILT_OK;
    *out = connect(arena, "and", parts, count);
    if (unmatched)
        *out = call_two(arena, "or", *out,
                        connect(arena, "or", plan->unmatched_conditions, unmatched));
    TRY_ALLOC(*out);
    return SILT_OK;
}

silt_status silt_merge_read_source(const silt_merge_plan *plan, silt_stream *source,
                                   silt_pile *rows, const silt_expr **filter, silt_error *err) {
    SCOPED(key_summary_release)
    key_summary summary = {ARENA_NEW(plan->names.arena, key_values, plan->join.key_count),
                           plan->join.key_count};
    TRY_ALLOC(summary.keys);
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(silt_progress_report(&plan->join.progress, "rows", rows->row_count, 0, err));
        TRY(source->next(source, &batch, err));
        if (!batch) return make_filter(plan, &summary, rows->row_count > 0, filter, err);
        TRY(add_batch(plan, batch, &summary, rows, err));
    }
}
