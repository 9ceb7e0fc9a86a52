/* Which columns get statistics. */
#include "base/interner.h"
#include "base/limits.h"
#include "log/column_mapping.h"
#include "log/properties.h"
#include "log/stats.h"

#define COLUMNS_KEY "delta.dataSkippingStatsColumns"

typedef struct leaf_walk {
    silt_interner named; /* The steps of each path that the property names. */
    size_t steps[SILT_MAX_TYPE_DEPTH + 2];
    size_t limit;
    silt_field_path *leaves;
    size_t count;
} leaf_walk;

static silt_bytes steps_key(const leaf_walk *walk, size_t depth) {
    return (silt_bytes){(const char *)walk->steps, depth * sizeof *walk->steps};
}

static const char *skip_space(const char *text) { return text + strspn(text, " \t\r\n"); }

/* Reads one part of a dotted name, bare or in backticks, and gives the text after it. */
static const char *read_part(const char *text, silt_buffer *name) {
    name->size = 0;
    text = skip_space(text);
    if (*text != '`') {
        size_t size = strcspn(text, "., \t\r\n");
        silt_buffer_append(name, text, size);
        return skip_space(text + size);
    }
    for (text++; *text; text++) {
        if (*text == '`' && *++text != '`') break;
        silt_buffer_byte(name, *text);
    }
    return skip_space(text);
}

static bool is_partition_column(const silt_metadata *metadata, size_t position) {
    for (size_t i = 0; i < metadata->partition_count; i++)
        if (metadata->partition_columns[i] == position) return true;
    return false;
}

/* Without `is_strict`, a name that is not in the schema is passed over. */
static silt_status read_named(const silt_metadata *metadata, const char *text, bool is_strict,
                              leaf_walk *walk, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer name = {0};
    while (*(text = skip_space(text))) {
        const char *start = text;
        const silt_type *type = metadata->schema;
        size_t depth = 0;
        do {
            text = read_part(text + (text != start), &name);
            ptrdiff_t found = type && type->id == SILT_TYPE_STRUCT && depth < COUNT_OF(walk->steps)
                                  ? silt_type_find(type, silt_buffer_string(&name), 0)
                                  : -1;
            type = found < 0 ? NULL : type->fields[found].type;
            if (type) walk->steps[depth++] = (size_t)found;
        } while (*text == '.' && text != start);
        TRY_ALLOC(!name.failed);
        if (type && !is_partition_column(metadata, walk->steps[0]))
            TRY_ALLOC(silt_interner_add(&walk->named, steps_key(walk, depth)) >= 0);
        else if (is_strict)
            return silt_fail(err, SILT_INVALID,
                             "'" COLUMNS_KEY "' names '%.*s', which is not a data column of the "
                             "table; list only columns that do not partition it",
                             (int)(text - start), start);
        text += *text == ',' || text == start;
    }
    return SILT_OK;
}

static silt_status add_leaves(leaf_walk *walk, const silt_type *type, size_t depth, bool is_wanted,
                              silt_arena *arena, silt_error *err) {
    is_wanted = is_wanted || silt_interner_find(&walk->named, steps_key(walk, depth)) >= 0;
    if (type->id == SILT_TYPE_STRUCT) {
        for (size_t i = 0; i < type->field_count && depth < COUNT_OF(walk->steps); i++) {
            walk->steps[depth] = i;
            TRY(add_leaves(walk, type->fields[i].type, depth + 1, is_wanted, arena, err));
        }
    } else if (is_wanted && walk->count < walk->limit) {
        const void *steps = silt_arena_copy(arena, walk->steps, steps_key(walk, depth).size);
        walk->leaves = silt_arena_grow(arena, walk->leaves, walk->count, sizeof *walk->leaves);
        TRY_ALLOC(steps && walk->leaves);
        walk->leaves[walk->count++] = (silt_field_path){steps, depth};
    }
    return SILT_OK;
}

static void walk_release(leaf_walk *walk) { silt_interner_release(&walk->named); }

silt_status silt_stats_columns(const silt_metadata *metadata, silt_arena *arena,
                               const silt_field_path **columns, size_t *count, silt_error *err) {
    SCOPED(walk_release) leaf_walk walk = {.limit = SIZE_MAX};
    const char *named = silt_properties_get(metadata->configuration, COLUMNS_KEY);
    int64_t limit = silt_property_integer(metadata, "delta.dataSkippingNumIndexedCols");
    if (named) TRY(read_named(metadata, named, false, &walk, err));
    if (!named && limit >= 0) walk.limit = (size_t)limit;
    for (size_t i = 0; i < metadata->schema->field_count; i++) {
        walk.steps[0] = i;
        if (!is_partition_column(metadata, i))
            TRY(add_leaves(&walk, metadata->schema->fields[i].type, 1, !named, arena, err));
    }
    *columns = walk.leaves;
    *count = walk.count;
    return SILT_OK;
}

silt_status silt_stats_check_columns(const silt_metadata *metadata, silt_error *err) {
    SCOPED(walk_release) leaf_walk walk = {0};
    const char *named = silt_properties_get(metadata->configuration, COLUMNS_KEY);
    return named ? read_named(metadata, named, true, &walk, err) : SILT_OK;
}

silt_status silt_stats_follow_columns(const silt_metadata *old, bool by_name, silt_arena *arena,
                                      silt_metadata *metadata, silt_error *err) {
    SCOPED(walk_release) leaf_walk walk = {0};
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    const char *named = silt_properties_get(old->configuration, COLUMNS_KEY);
    const char *current = silt_properties_get(metadata->configuration, COLUMNS_KEY);
    if (!named || !current || strcmp(named, current) != 0) return SILT_OK;
    TRY(read_named(old, named, false, &walk, err));
    for (size_t i = 0; i < walk.named.count; i++) {
        size_t old_steps[COUNT_OF(walk.steps)];
        silt_bytes key = silt_interner_key(&walk.named, i);
        memcpy(old_steps, key.data, key.size);
        silt_field_path path = {old_steps, key.size / sizeof *old_steps};
        if (!silt_path_follow(old->schema, path, metadata->schema, by_name, walk.steps) ||
            is_partition_column(metadata, walk.steps[0]))
            continue;
        if (text.size) silt_buffer_byte(&text, ',');
        silt_path_write_sql(&text, metadata->schema, (silt_field_path){walk.steps, path.depth});
    }
    TRY_ALLOC(named = silt_buffer_copy(&text, arena));
    return silt_properties_put(&metadata->configuration, COLUMNS_KEY, named, arena, err);
}
