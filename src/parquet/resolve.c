/* Finds the wanted fields in a file. */
#include "parquet/column.h"

typedef struct resolver {
    const silt_parquet_file *file;
    silt_arena *arena;
    silt_field_match match;
    silt_error *err;
} resolver;

/* Finds a struct's children. The hash tables are made only when the order of fields differs. */
typedef struct finder {
    const silt_parquet_node *parent;
    size_t expected; /* The child after the last one found. */
    size_t mask;
    const silt_parquet_node **by_name, **by_id;
} finder;

static size_t hash_of(bool by_id, const char *name, int32_t id) {
    return by_id ? (uint32_t)id * UINT64_C(0x9e3779b97f4a7c15) >> 32 : silt_name_hash(name);
}

static const silt_parquet_node **make_table(finder *f, bool by_id, silt_arena *arena) {
    for (f->mask = 3; f->mask < f->parent->child_count * 2;) f->mask = f->mask * 2 + 1;
    const silt_parquet_node **table = ARENA_NEW(arena, const silt_parquet_node *, f->mask + 1);
    for (size_t i = 0; table && i < f->parent->child_count; i++) {
        const silt_parquet_node *child = &f->parent->children[i];
        if (by_id && !child->element->has_id) continue;
        size_t slot = hash_of(by_id, child->element->name, child->element->id);
        while (table[slot & f->mask]) slot++;
        table[slot & f->mask] = child;
    }
    return table;
}

static bool is_exactly(const silt_parquet_node *node, const silt_field *field, bool by_id) {
    const silt_parquet_element *element = node->element;
    return by_id ? element->has_id && element->id == field->id
                 : strcmp(element->name, silt_field_physical_name(field)) == 0;
}

static silt_status look_up(const resolver *r, finder *f, const silt_field *field, bool by_id,
                           const silt_parquet_node **out) {
    silt_error *err = r->err;
    const char *name = silt_field_physical_name(field);
    const silt_parquet_node ***table = by_id ? &f->by_id : &f->by_name, *node;
    if (!*table) TRY_ALLOC(*table = make_table(f, by_id, r->arena));
    size_t alike = 0;
    *out = NULL;
    for (size_t slot = hash_of(by_id, name, field->id); (node = (*table)[slot & f->mask]); slot++) {
        if (is_exactly(node, field, by_id)) {
            *out = node;
            return SILT_OK;
        }
        if (by_id || !silt_name_equal(node->element->name, name)) continue;
        *out = node;
        alike++;
    }
    if (alike < 2) return SILT_OK;
    return silt_fail(err, SILT_INVALID,
                     "'%s' has several columns whose names differ from `%s` only in case; rewrite "
                     "it with one of them",
                     r->file->path, name);
}

static silt_status find_child(const resolver *r, finder *f, const silt_field *field,
                              const silt_parquet_node **out) {
    bool by_id = r->match == SILT_MATCH_ID && field->has_id;
    const silt_parquet_node *children = f->parent->children;
    if (f->expected < f->parent->child_count && is_exactly(&children[f->expected], field, by_id))
        *out = &children[f->expected];
    else
        TRY(look_up(r, f, field, by_id, out));
    if (*out) f->expected = (size_t)(*out - children) + 1;
    return SILT_OK;
}

static silt_status resolve(const resolver *r, const silt_parquet_node *node, const silt_type *type,
                           const char *name, silt_parquet_column *out);

/* `name` is that of the nearest named field, for messages. */
static silt_status resolve_children(const resolver *r, const char *name, bool by_position,
                                    silt_parquet_column *out) {
    silt_error *err = r->err;
    const silt_type *type = out->type;
    finder f = {.parent = out->node};
    TRY_ALLOC(out->children = ARENA_NEW(r->arena, silt_parquet_column, type->field_count));
    for (size_t i = 0; i < type->field_count; i++) {
        const silt_field *field = &type->fields[i];
        const silt_parquet_node *child = NULL;
        if (out->node && by_position)
            child = &out->node->children[i];
        else if (out->node)
            TRY(find_child(r, &f, field, &child));
        if (type->id != SILT_TYPE_MAP) {
            TRY(resolve(r, child, field->type, by_position ? name : field->name,
                        &out->children[i]));
            continue;
        }
        out->children[i] = (silt_parquet_column){r->file, child, field->type};
        TRY(resolve_children(r, name, true, &out->children[i]));
    }
    return SILT_OK;
}

static bool has_child(const silt_parquet_node *node, const char *name) {
    for (size_t i = 0; i < node->child_count; i++)
        if (strcmp(node->children[i].element->name, name) == 0) return true;
    return false;
}

static silt_status resolve_variant(const resolver *r, const char *name, silt_parquet_column *out) {
    resolver by_name = *r;
    by_name.match = SILT_MATCH_PHYSICAL_NAME;
    out->is_variant = true;
    TRY(silt_parquet_stored_type(r->file, out->node, r->arena, &out->type, r->err));
    return resolve_children(&by_name, name, false, out);
}

static bool holds_nothing(const silt_parquet_node *node) {
    return node->leaf_count == 0 ||
           (node->kind == SILT_NODE_LEAF && node->element->logical == SILT_LOGICAL_NULL);
}

static silt_status resolve(const resolver *r, const silt_parquet_node *node, const silt_type *type,
                           const char *name, silt_parquet_column *out) {
    if (node && (type->id == SILT_TYPE_VOID || holds_nothing(node))) node = NULL;
    *out = (silt_parquet_column){r->file, node, type};
    if (!node)
        return type->id == SILT_TYPE_STRUCT ? resolve_children(r, name, false, out) : SILT_OK;
    switch (node->kind) {
    case SILT_NODE_LEAF:
        TRY(silt_conversion_plan(r->file, node->element, type, &out->conversion, r->err));
        if (out->conversion.type) return SILT_OK;
        break;
    case SILT_NODE_STRUCT:
        if (type->id == SILT_TYPE_STRUCT) return resolve_children(r, name, false, out);
        if (type->id == SILT_TYPE_VARIANT && has_child(node, "metadata"))
            return resolve_variant(r, name, out);
        break;
    case SILT_NODE_LIST:
    case SILT_NODE_MAP:
        if (type->id == (node->kind == SILT_NODE_MAP ? SILT_TYPE_MAP : SILT_TYPE_ARRAY))
            return resolve_children(r, name, true, out);
        break;
    case SILT_NODE_MALFORMED: break;
    }
    return silt_fail_as(
        r->err, SILT_UNSUPPORTED, "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
        "column `%s` of '%s' holds %s, which cannot be read as %s; rewrite the file "
        "with the table's types",
        name, r->file->path, silt_parquet_node_name(node).text, silt_type_name(type).text);
}

/* Matching by id would read a file without ids as nothing but nulls. */
static bool lacks_wanted_ids(const silt_parquet_node *root, const silt_type *wanted) {
    for (size_t i = 0; i < root->child_count; i++)
        if (root->children[i].element->has_id) return false;
    for (size_t i = 0; i < wanted->field_count; i++)
        if (wanted->fields[i].has_id) return root->child_count > 0;
    return false;
}

silt_status silt_parquet_resolve(const silt_parquet_file *file, const silt_type *wanted,
                                 silt_field_match match, silt_arena *arena,
                                 const silt_parquet_column **out, silt_error *err) {
    if (match == SILT_MATCH_ID && lacks_wanted_ids(&file->root, wanted))
        return silt_fail(err, SILT_CORRUPT,
                         "'%s' has no field ids, but the table maps its columns by id; rewrite the "
                         "file with them",
                         file->path);
    silt_parquet_column *root = ARENA_NEW(arena, silt_parquet_column, 1);
    TRY_ALLOC(root);
    TRY(resolve(&(resolver){file, arena, match, err}, &file->root, wanted, "", root));
    *out = root;
    return SILT_OK;
}

const silt_parquet_column *silt_parquet_field(const silt_parquet_column *parent, size_t index) {
    return &parent->children[index];
}

bool silt_parquet_is_missing(const silt_parquet_column *column) { return !column->node; }

/* The length of a dictionary's strings. Bounds are cut short, so long strings show only in what the
 * codes leave of the chunk's size. */
static uint64_t typical_length(const silt_parquet_chunk *chunk, uint64_t stored) {
    enum { SHORTEST_GUESS = 16 };
    const silt_parquet_statistics *known = &chunk->statistics;
    uint64_t length = MAX((known->min.size + known->max.size) / 2, SHORTEST_GUESS);
    if (known->distinct_count <= 0 || known->distinct_count > INT32_MAX) return length;
    /* Levels and the headers of runs take about two more bits. */
    unsigned bits = silt_bit_width((unsigned)known->distinct_count) + 2;
    uint64_t codes = MIN((uint64_t)chunk->entry_count / 8 * bits, stored);
    return MAX(length, (stored - codes) / (uint64_t)known->distinct_count);
}

static uint64_t string_size(const silt_parquet_chunk *chunk) {
    if (chunk->string_size >= 0) return (uint64_t)chunk->string_size;
    uint64_t stored = (uint64_t)MAX(chunk->uncompressed_size, 0);
    if (!chunk->has_dictionary) return stored;
    int64_t nulls = MIN(MAX(chunk->statistics.null_count, 0), chunk->entry_count);
    return MAX(stored, (uint64_t)(chunk->entry_count - nulls) * typical_length(chunk, stored));
}

uint64_t silt_parquet_decoded_size(const silt_parquet_column *column, size_t group) {
    const uint64_t beyond_any_memory = UINT64_C(1) << 48; /* Keeps sums from overflowing. */
    uint64_t slots = column->node && column->node->leaf_count
                         ? (uint64_t)silt_column_chunk(column, group)->entry_count
                         : silt_parquet_group_rows(column->file, group);
    bool has_offsets = silt_type_has_offsets(column->type);
    slots = MIN(slots, beyond_any_memory);
    uint64_t size =
        slots * (has_offsets ? sizeof(int32_t) : silt_type_width(column->type)) + slots / 8;
    if (column->node && silt_type_is_bytes(column->type))
        size += MIN(string_size(silt_column_chunk(column, group)), beyond_any_memory);
    for (size_t i = 0; column->children && i < column->type->field_count; i++) {
        size += silt_parquet_decoded_size(&column->children[i], group);
        size = MIN(size, beyond_any_memory);
    }
    return MIN(size, beyond_any_memory);
}
