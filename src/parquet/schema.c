/* From the footer's flat list of elements to a tree, and from there to types, by Spark's rules. */
#include "base/limits.h"
#include "parquet/metadata.h"

#include <stdio.h>

typedef struct tree_builder {
    silt_parquet_file *file;
    const silt_parquet_element *next, *end;
    size_t leaf_count;
    silt_error *err;
} tree_builder;

/* The levels that the nodes above have used up. */
typedef struct ancestry {
    uint8_t definition, slot_definition, repetition;
    int depth;
} ancestry;

size_t silt_parquet_stored_width(const silt_parquet_element *element) {
    static const uint8_t widths[] = {1, 4, 8, 12, 4, 8, 0};
    if (element->physical == SILT_PHYSICAL_FIXED_BYTES) return (size_t)element->length;
    return widths[element->physical];
}

static silt_status take_element(tree_builder *b, const silt_parquet_element **out) {
    if (b->next == b->end) return silt_parquet_damaged(b->file, b->err, "its schema ends early");
    const silt_parquet_element *element = *out = b->next++;
    if (element->child_count < 0 || element->child_count > b->end - b->next ||
        (uint32_t)element->repetition > SILT_REPEATED || element->physical < -1 ||
        element->physical > SILT_PHYSICAL_FIXED_BYTES ||
        (element->physical == SILT_PHYSICAL_FIXED_BYTES && element->length <= 0))
        return silt_parquet_damaged(b->file, b->err, "its schema is malformed");
    return SILT_OK;
}

static silt_status start_node(tree_builder *b, const silt_parquet_element *element, ancestry above,
                              silt_node_kind kind, size_t child_count, silt_parquet_node *out) {
    silt_error *err = b->err;
    if (above.depth > SILT_MAX_TYPE_DEPTH + 1)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%s' nests its columns more than %d deep; flatten them", b->file->path,
                         SILT_MAX_TYPE_DEPTH);
    *out = (silt_parquet_node){.element = element,
                               .kind = kind,
                               .definition = above.definition,
                               .slot_definition = above.slot_definition,
                               .slot_repetition = above.repetition,
                               .first_leaf = b->leaf_count,
                               .child_count = child_count};
    if (child_count)
        TRY_ALLOC(out->children = ARENA_NEW(&b->file->arena, silt_parquet_node, child_count));
    return SILT_OK;
}

static ancestry inside_list(ancestry above) {
    uint8_t definition = above.definition + 1;
    return (ancestry){definition, definition, above.repetition + 1, above.depth + 1};
}

static silt_status build_field(tree_builder *b, ancestry above, silt_parquet_node *out);

static silt_status build_struct(tree_builder *b, const silt_parquet_element *element,
                                ancestry above, silt_node_kind kind, silt_parquet_node *out) {
    TRY(start_node(b, element, above, kind, (size_t)element->child_count, out));
    above.depth++;
    for (size_t i = 0; i < out->child_count; i++) TRY(build_field(b, above, &out->children[i]));
    out->leaf_count = b->leaf_count - out->first_leaf;
    return SILT_OK;
}

/* In the older layouts of a list, the repeated field is itself the element. */
static bool is_list_element(const silt_parquet_element *repeated, const char *list_name) {
    return repeated->child_count != 1 || strcmp(repeated->name, "array") == 0 ||
           (silt_starts_with(repeated->name, list_name) &&
            strcmp(repeated->name + strlen(list_name), "_tuple") == 0);
}

/* Builds what `element` holds; `above` already counts its repetition. */
static silt_status build_contents(tree_builder *b, const silt_parquet_element *element,
                                  ancestry above, silt_parquet_node *out) {
    if (element->physical >= 0) {
        TRY(start_node(b, element, above, SILT_NODE_LEAF, 0, out));
        out->leaf_count = 1;
        b->file->leaves[b->leaf_count++] = out;
        return SILT_OK;
    }
    bool is_map = element->logical == SILT_LOGICAL_MAP;
    if (!is_map && element->logical != SILT_LOGICAL_LIST)
        return build_struct(b, element, above, SILT_NODE_STRUCT, out);
    if (element->child_count != 1 || b->next->repetition != SILT_REPEATED ||
        (is_map && b->next->child_count != 2))
        return build_struct(b, element, above, SILT_NODE_MALFORMED, out);

    const silt_parquet_element *repeated;
    TRY(take_element(b, &repeated));
    TRY(start_node(b, element, above, is_map ? SILT_NODE_MAP : SILT_NODE_LIST, 1, out));
    ancestry inside = inside_list(above);
    if (is_map) {
        inside.depth--; /* A map and its entries are one level of a type. */
        TRY(build_struct(b, repeated, inside, SILT_NODE_STRUCT, out->children));
    } else if (is_list_element(repeated, element->name)) {
        TRY(build_contents(b, repeated, inside, out->children));
    } else {
        TRY(build_field(b, inside, out->children));
    }
    out->leaf_count = out->children->leaf_count;
    return SILT_OK;
}

static silt_status build_field(tree_builder *b, ancestry above, silt_parquet_node *out) {
    const silt_parquet_element *element;
    TRY(take_element(b, &element));
    if (element->repetition == SILT_REPEATED) {
        TRY(start_node(b, element, above, SILT_NODE_LIST, 1, out));
        TRY(build_contents(b, element, inside_list(above), out->children));
        out->leaf_count = out->children->leaf_count;
        return SILT_OK;
    }
    above.definition += element->repetition == SILT_OPTIONAL;
    TRY(build_contents(b, element, above, out));
    out->nullable = element->repetition == SILT_OPTIONAL;
    return SILT_OK;
}

silt_status silt_parquet_build_tree(silt_parquet_file *file, const silt_parquet_element *elements,
                                    size_t count, silt_error *err) {
    tree_builder b = {.file = file, .next = elements + 1, .end = elements + count, .err = err};
    TRY_ALLOC(file->leaves = ARENA_NEW(&file->arena, silt_parquet_node *, count));
    if (elements->child_count < 0 || (size_t)elements->child_count >= count)
        return silt_parquet_damaged(file, err, "its schema ends early");
    TRY(build_struct(&b, elements, (ancestry){0}, SILT_NODE_STRUCT, &file->root));
    if (b.next != b.end) return silt_parquet_damaged(file, err, "its schema is malformed");
    return SILT_OK;
}

static const silt_type *integer_type(const silt_parquet_element *element) {
    if ((element->bits == 64) != (element->physical == SILT_PHYSICAL_INT64)) return NULL;
    bool widens = element->is_unsigned;
    switch (element->bits) {
    case 8: return silt_type_of(widens ? SILT_TYPE_SHORT : SILT_TYPE_BYTE);
    case 16: return silt_type_of(widens ? SILT_TYPE_INTEGER : SILT_TYPE_SHORT);
    case 32: return silt_type_of(widens ? SILT_TYPE_LONG : SILT_TYPE_INTEGER);
    case 64: return widens ? silt_decimal_type(20, 0) : silt_type_of(SILT_TYPE_LONG);
    default: return NULL;
    }
}

/* NULL if Spark refuses the leaf. */
static const silt_type *leaf_type(const silt_parquet_element *element, bool with_nanos) {
    static const silt_type_id bare[] = {SILT_TYPE_BOOLEAN,   SILT_TYPE_INTEGER, SILT_TYPE_LONG,
                                        SILT_TYPE_TIMESTAMP, SILT_TYPE_FLOAT,   SILT_TYPE_DOUBLE,
                                        SILT_TYPE_BINARY,    SILT_TYPE_BINARY};
    int32_t physical = element->physical;
    bool is_integer = physical == SILT_PHYSICAL_INT32 || physical == SILT_PHYSICAL_INT64;
    bool is_bytes = physical >= SILT_PHYSICAL_BYTE_ARRAY;
    switch (element->logical) {
    case SILT_LOGICAL_NONE:
    case SILT_LOGICAL_NULL: return silt_type_of(bare[physical]);
    case SILT_LOGICAL_STRING:
    case SILT_LOGICAL_ENUM:
    case SILT_LOGICAL_JSON: return is_bytes ? silt_type_of(SILT_TYPE_STRING) : NULL;
    case SILT_LOGICAL_BSON: return is_bytes ? silt_type_of(SILT_TYPE_BINARY) : NULL;
    case SILT_LOGICAL_INTEGER: return is_integer ? integer_type(element) : NULL;
    case SILT_LOGICAL_DECIMAL:
        return is_integer || is_bytes ? silt_decimal_type(element->precision, element->scale)
                                      : NULL;
    case SILT_LOGICAL_DATE:
        return physical == SILT_PHYSICAL_INT32 ? silt_type_of(SILT_TYPE_DATE) : NULL;
    case SILT_LOGICAL_TIMESTAMP:
        if (physical != SILT_PHYSICAL_INT64) return NULL;
        if (element->unit < SILT_UNIT_MILLIS ||
            element->unit > (with_nanos ? SILT_UNIT_NANOS : SILT_UNIT_MICROS))
            return NULL;
        return silt_type_of(element->is_utc ? SILT_TYPE_TIMESTAMP : SILT_TYPE_TIMESTAMP_NTZ);
    default: return NULL;
    }
}

static const char *refused_leaf_name(const silt_parquet_element *element) {
    if (element->logical == SILT_LOGICAL_TIMESTAMP && element->unit == SILT_UNIT_NANOS)
        return "nanosecond timestamps";
    switch (element->logical) {
    case SILT_LOGICAL_DECIMAL: return "decimals of an unsupported precision or scale";
    case SILT_LOGICAL_TIME: return "times of day";
    case SILT_LOGICAL_INTERVAL: return "intervals";
    case SILT_LOGICAL_UUID: return "UUIDs";
    case SILT_LOGICAL_FLOAT16: return "16-bit floats";
    default: return "values of an unknown type";
    }
}

silt_short_text silt_parquet_node_name(const silt_parquet_node *node) {
    static const char *const nested[] = {[SILT_NODE_STRUCT] = "structs",
                                         [SILT_NODE_LIST] = "arrays",
                                         [SILT_NODE_MAP] = "maps",
                                         [SILT_NODE_MALFORMED] = "malformed lists or maps"};
    bool is_leaf = node->kind == SILT_NODE_LEAF;
    const silt_type *type = is_leaf ? leaf_type(node->element, false) : NULL;
    if (type) return silt_type_name(type);
    silt_short_text name;
    snprintf(name.text, sizeof name.text, "%s",
             is_leaf ? refused_leaf_name(node->element) : nested[node->kind]);
    return name;
}

typedef struct typing {
    const silt_parquet_file *file;
    silt_arena *arena;
    silt_error *err;
    bool with_nanos;
} typing;

static silt_status node_type(const typing *t, const silt_parquet_node *node, const char *column,
                             const silt_type **out);

/* `column` is the top-level column that a refusal names; NULL for the root. */
static silt_status struct_type(const typing *t, const silt_parquet_node *node, const char *column,
                               const silt_type **out) {
    silt_error *err = t->err;
    silt_field *fields = ARENA_NEW(t->arena, silt_field, node->child_count);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < node->child_count; i++) {
        const silt_parquet_node *child = &node->children[i];
        const silt_parquet_element *element = child->element;
        fields[i] =
            (silt_field){.nullable = child->nullable, .has_id = element->has_id, .id = element->id};
        TRY_ALLOC(fields[i].name = silt_arena_text(t->arena, element->name));
        TRY(node_type(t, child, column ? column : element->name, &fields[i].type));
    }
    TRY_ALLOC(*out = silt_struct_type(t->arena, fields, node->child_count));
    return SILT_OK;
}

static silt_status node_type(const typing *t, const silt_parquet_node *node, const char *column,
                             const silt_type **out) {
    silt_error *err = t->err;
    const silt_type *key, *item;
    switch (node->kind) {
    case SILT_NODE_STRUCT:
        if (node->element->logical != SILT_LOGICAL_VARIANT)
            return struct_type(t, node, column, out);
        *out = silt_type_of(SILT_TYPE_VARIANT);
        return SILT_OK;
    case SILT_NODE_LIST:
        TRY(node_type(t, node->children, column, &item));
        TRY_ALLOC(*out = silt_array_type(t->arena, item, node->children->nullable));
        return SILT_OK;
    case SILT_NODE_MAP: {
        const silt_parquet_node *pair = node->children->children;
        TRY(node_type(t, &pair[0], column, &key));
        TRY(node_type(t, &pair[1], column, &item));
        TRY_ALLOC(*out = silt_map_type(t->arena, key, item, pair[1].nullable));
        return SILT_OK;
    }
    case SILT_NODE_LEAF:
        if ((*out = leaf_type(node->element, t->with_nanos))) return SILT_OK;
        break;
    case SILT_NODE_MALFORMED: break;
    }
    return silt_fail_as(err, SILT_UNSUPPORTED, "PARQUET_TYPE_ILLEGAL",
                        "column `%s` of '%s' holds %s, which Spark cannot read from a Delta table",
                        column, t->file->path, silt_parquet_node_name(node).text);
}

silt_status silt_parquet_stored_type(const silt_parquet_file *file, const silt_parquet_node *node,
                                     silt_arena *arena, const silt_type **out, silt_error *err) {
    return struct_type(&(typing){file, arena, err, false}, node, node->element->name, out);
}

silt_status silt_parquet_schema(const silt_parquet_file *file, silt_arena *arena,
                                const silt_type **out, silt_error *err) {
    return struct_type(&(typing){file, arena, err, false}, &file->root, NULL, out);
}

silt_status silt_parquet_schema_with_nanos(const silt_parquet_file *file, silt_arena *arena,
                                           const silt_type **out, silt_error *err) {
    return struct_type(&(typing){file, arena, err, true}, &file->root, NULL, out);
}
