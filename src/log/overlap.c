#include "log/overlap.h"

#include "base/block.h"
#include "column/builder.h"
#include "expr/skipping.h"
#include "log/partition_value.h"
#include "log/stats.h"

typedef struct sieve {
    const silt_metadata *metadata;
    const silt_zone *zone;
    const silt_expr **exact; /* The conjuncts that partition values decide. */
    size_t exact_count;
    silt_skip_rule rule;
    silt_field_path *paths; /* Of the rule's columns. */
} sieve;

static bool reads_only_partitions(const silt_expr *expr, const silt_metadata *metadata,
                                  bool *used) {
    size_t count = metadata->schema->field_count;
    memset(used, 0, count);
    silt_expr_mark_columns(expr, used);
    for (size_t i = 0; i < metadata->partition_count; i++)
        used[metadata->partition_columns[i]] = false;
    return !memchr(used, true, count) && silt_expr_is_deterministic(expr);
}

static silt_status make_sieve(const silt_expr *condition, silt_arena *arena, sieve *out,
                              silt_error *err) {
    size_t count;
    const silt_expr *const *conjuncts = silt_expr_conjuncts(condition, arena, &count);
    bool *used = ARENA_NEW(arena, bool, out->metadata->schema->field_count);
    TRY_ALLOC(conjuncts && used && (out->exact = ARENA_NEW(arena, const silt_expr *, count)));
    for (size_t i = 0; i < count; i++)
        if (reads_only_partitions(conjuncts[i], out->metadata, used))
            out->exact[out->exact_count++] = conjuncts[i];
    TRY(silt_skip_rule_make(condition, arena, &out->rule, err));
    TRY_ALLOC(out->paths = ARENA_NEW(arena, silt_field_path, out->rule.column_count));
    for (size_t i = 0; i < out->rule.column_count; i++) out->paths[i] = out->rule.columns[i].path;
    return SILT_OK;
}

/* Puts a partition value into a batch of one row, and among the bounds of the rule's columns. */
static silt_status place_value(const sieve *test, size_t column, silt_bytes text, silt_array *row,
                               silt_bounds *bounds, silt_error *err) {
    const silt_field *field = &test->metadata->schema->fields[column];
    SCOPED(silt_builder_release) silt_builder builder = {0};
    silt_value value;
    TRY(silt_partition_value_read(field, text, test->zone, &value, err));
    for (size_t i = 0; i < test->rule.column_count; i++)
        if (test->paths[i].steps[0] == column) bounds[i] = silt_bounds_of(field->type, value);
    TRY(silt_builder_init(&builder, field->type, err));
    silt_builder_value(&builder, &value);
    return silt_builder_finish(&builder, &row->children[column], err);
}

static silt_status may_match(const sieve *test, const silt_file_action *file, silt_arena *scratch,
                             bool *out, silt_error *err) {
    const silt_metadata *metadata = test->metadata;
    SCOPED(silt_array_drop) silt_array *row = silt_array_new(metadata->schema, 1);
    silt_bounds *bounds = ARENA_NEW(scratch, silt_bounds, test->rule.column_count);
    TRY_ALLOC(row && bounds);
    int64_t rows;
    TRY(silt_stats_read(file, metadata->schema, test->paths, test->rule.column_count, scratch,
                        bounds, &rows, err));
    for (size_t i = 0; i < metadata->partition_count; i++)
        TRY(place_value(test, metadata->partition_columns[i], file->partition_values[i], row,
                        bounds, err));
    *out = !test->rule.column_count || silt_skip_rule_may_match(&test->rule, bounds);
    for (size_t i = 0; *out && i < test->exact_count; i++) {
        SCOPED(silt_block_drop) uint8_t *keep = NULL;
        TRY(silt_expr_select(test->exact[i], row, &keep, err));
        *out = silt_bit_get(keep, 0);
    }
    return SILT_OK;
}

silt_status silt_reading_overlaps(const silt_reading *reading, const silt_metadata *metadata,
                                  const silt_file_action *files, size_t count, bool *out,
                                  silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    sieve test = {metadata, reading->zone};
    if (reading->condition) TRY(make_sieve(reading->condition, &arena, &test, err));
    *out = false;
    for (size_t i = 0; !*out && i < count; i++) {
        if (files[i].kind != SILT_FILE_ADD) continue;
        silt_arena_reset(&scratch);
        if (!reading->condition || may_match(&test, &files[i], &scratch, out, NULL) != SILT_OK)
            *out = true;
    }
    return SILT_OK;
}
