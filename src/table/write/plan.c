#include "table/write/plan.h"

#include "base/settings.h"
#include "log/stats.h"
#include "table/define/stored.h"

enum {
    DEFAULT_FILE_SIZE = 128 << 20,
    LARGEST_GROUP = 128 << 20,
    SMALLEST_GROUP = 4 << 10,
    LARGEST_SLICE = 16 << 20,
};

static silt_status check_partition_columns(const silt_write_plan *plan, const silt_type *schema,
                                           silt_error *err) {
    const silt_metadata *metadata = plan->metadata;
    if (plan->options.matching != SILT_BY_NAME_EXACT) return SILT_OK;
    for (size_t i = 0; i < metadata->partition_count; i++) {
        size_t column = metadata->partition_columns[i];
        const char *name = metadata->schema->fields[column].name;
        if (silt_type_find(schema, name, column) < 0 &&
            !silt_field_is_computed(&metadata->schema->fields[column]))
            return silt_fail_as(err, SILT_INVALID, "DELTA_PARTITION_COLUMN_NOT_FOUND",
                                "the table is partitioned by `%s`, which the rows lack; add that "
                                "column to them",
                                name);
    }
    return SILT_OK;
}

static bool choose_stored_columns(silt_write_plan *plan, silt_arena *arena) {
    const silt_metadata *metadata = plan->metadata;
    size_t total = metadata->schema->field_count, count = 0;
    bool *partitions = ARENA_NEW(arena, bool, total);
    size_t *columns = ARENA_NEW(arena, size_t, total);
    silt_field *fields = ARENA_NEW(arena, silt_field, total);
    if (!partitions || !columns || !fields) return false;
    for (size_t i = 0; i < metadata->partition_count; i++)
        partitions[metadata->partition_columns[i]] = true;
    for (size_t i = 0; i < total; i++) {
        if (partitions[i]) continue;
        fields[count] = metadata->schema->fields[i];
        columns[count++] = i;
    }
    for (size_t i = 0; plan->options.stores_partitions && i < metadata->partition_count; i++) {
        columns[count] = metadata->partition_columns[i];
        fields[count++] = *silt_partition_field(metadata, i);
    }
    plan->stored_columns = columns;
    plan->stored_schema = silt_struct_type(arena, fields, count);
    return plan->stored_schema != NULL;
}

/* Walks the leaves of the summary and the columns with statistics together, as both are in order.
 */
typedef struct leaf_walk {
    const silt_write_plan *plan;
    size_t *leaves;
    size_t found, passed;
} leaf_walk;

typedef struct trail {
    size_t step, depth;
    const struct trail *above;
} trail;

static bool is_at(silt_field_path path, const trail *at) {
    if (path.depth != at->depth) return false;
    for (; at; at = at->above)
        if (path.steps[at->depth - 1] != at->step) return false;
    return true;
}

static void find_leaves(leaf_walk *walk, const silt_type *type, const trail *at) {
    if (type->id == SILT_TYPE_STRUCT) {
        for (size_t i = 0; i < type->field_count; i++)
            find_leaves(walk, type->fields[i].type, &(trail){i, at->depth + 1, at});
        return;
    }
    if (walk->found < walk->plan->stats_count && is_at(walk->plan->stats_columns[walk->found], at))
        walk->leaves[walk->found++] = walk->passed;
    walk->passed++;
}

static silt_status plan_statistics(silt_write_plan *plan, silt_arena *arena, silt_error *err) {
    TRY(silt_stats_columns(plan->metadata, arena, &plan->stats_columns, &plan->stats_count, err));
    size_t visible = plan->metadata->schema->field_count - plan->options.hidden_count;
    while (plan->stats_count && plan->stats_columns[plan->stats_count - 1].steps[0] >= visible)
        plan->stats_count--;
    leaf_walk walk = {.plan = plan, .leaves = ARENA_NEW(arena, size_t, plan->stats_count)};
    TRY_ALLOC(walk.leaves);
    for (size_t i = 0; i < plan->stored_schema->field_count; i++)
        find_leaves(&walk, plan->stored_schema->fields[i].type,
                    &(trail){plan->stored_columns[i], 1});
    plan->stats_leaves = walk.leaves;
    plan->stats_count = walk.found;
    return SILT_OK;
}

/* A third of the memory is for rows that wait, and the rest for the work on them. */
static void plan_sizes(silt_write_plan *plan) {
    int64_t *file_size = &plan->options.target_file_size;
    if (*file_size <= 0) *file_size = DEFAULT_FILE_SIZE;
    plan->buffer_size = silt_memory_limit() / 3;
    size_t group_size = MIN((size_t)*file_size, plan->buffer_size / 3);
    plan->group_size = MAX(MIN(group_size, LARGEST_GROUP), SMALLEST_GROUP);
    plan->slice_size = MIN(plan->group_size / 4, LARGEST_SLICE);
}

silt_status silt_write_plan_complete(silt_write_plan *plan, const silt_type *schema,
                                     silt_arena *arena, silt_error *err) {
    TRY(silt_completer_new(schema, plan->metadata, &plan->options, arena, &plan->completer, err));
    TRY(check_partition_columns(plan, schema, err));
    TRY_ALLOC(choose_stored_columns(plan, arena));
    TRY(silt_parquet_layout_new(plan->stored_schema, &plan->options.parquet, arena, &plan->layout,
                                err));
    plan_sizes(plan);
    return plan_statistics(plan, arena, err);
}
