#include "parquet/write_layout.h"

#include "base/limits.h"
#include "parquet/write_page.h"
#include "parquet/write_thrift.h"

/* A map is one level of a type, but two arrays and two names. */
enum { MAX_STEPS = 2 * SILT_MAX_TYPE_DEPTH + 4, NO_ANNOTATION = -1, VARIANT_VERSION = 1 };

typedef struct layout_walk {
    silt_parquet_layout *layout;
    silt_arena *arena;
    silt_buffer elements, path, name;
    silt_leaf_step steps[MAX_STEPS];
} layout_walk;

/* What a node inherits from those above it. */
typedef struct position {
    size_t depth, path_length;
    uint32_t definition, repetition, summary_definition;
    bool summarised; /* An array, map or variant above stands for it in the summary. */
} position;

static void walk_release(layout_walk *walk) {
    silt_buffer_release(&walk->elements);
    silt_buffer_release(&walk->path);
    silt_buffer_release(&walk->name);
}

static size_t decimal_width(int precision) {
    if (precision <= 9) return sizeof(int32_t);
    if (precision <= 18) return sizeof(int64_t);
    silt_uint128 end = 1;
    for (int i = 0; i < precision; i++) end *= 10;
    size_t width = sizeof(int64_t) + 1;
    while (end > (silt_uint128)1 << (8 * width - 1)) width++;
    return width;
}

static void choose_physical_type(silt_stored_leaf *leaf) {
    const silt_type *type = leaf->type;
    if (type->id == SILT_TYPE_BOOLEAN || silt_type_is_bytes(type)) {
        leaf->physical =
            silt_type_is_bytes(type) ? SILT_PHYSICAL_BYTE_ARRAY : SILT_PHYSICAL_BOOLEAN;
        return;
    }
    bool real = silt_type_is_floating(type);
    leaf->width = type->id == SILT_TYPE_DECIMAL ? decimal_width(type->precision)
                                                : MAX(silt_type_width(type), sizeof(int32_t));
    if (leaf->width == sizeof(int32_t))
        leaf->physical = real ? SILT_PHYSICAL_FLOAT : SILT_PHYSICAL_INT32;
    else if (leaf->width == sizeof(int64_t))
        leaf->physical = real ? SILT_PHYSICAL_DOUBLE : SILT_PHYSICAL_INT64;
    else
        leaf->physical = SILT_PHYSICAL_FIXED_BYTES;
}

silt_stored_leaf silt_stored_leaf_of(const silt_type *type) {
    static const silt_leaf_step step = {.optional = true};
    silt_stored_leaf leaf = {.type = type, .steps = &step, .depth = 1, .max_definition = 1};
    choose_physical_type(&leaf);
    return leaf;
}

typedef struct annotation {
    silt_logical_type logical;
    int converted;
} annotation;

static annotation annotation_of(const silt_type *type) {
    static const annotation BY_TYPE[SILT_TYPE_VARIANT + 1] = {
        [SILT_TYPE_BYTE] = {SILT_LOGICAL_INTEGER, SILT_CONVERTED_INT_8},
        [SILT_TYPE_SHORT] = {SILT_LOGICAL_INTEGER, SILT_CONVERTED_INT_16},
        [SILT_TYPE_DECIMAL] = {SILT_LOGICAL_DECIMAL, SILT_CONVERTED_DECIMAL},
        [SILT_TYPE_DATE] = {SILT_LOGICAL_DATE, SILT_CONVERTED_DATE},
        [SILT_TYPE_TIMESTAMP] = {SILT_LOGICAL_TIMESTAMP, SILT_CONVERTED_TIMESTAMP_MICROS},
        [SILT_TYPE_TIMESTAMP_NTZ] = {SILT_LOGICAL_TIMESTAMP, NO_ANNOTATION},
        [SILT_TYPE_STRING] = {SILT_LOGICAL_STRING, SILT_CONVERTED_UTF8},
        [SILT_TYPE_ARRAY] = {SILT_LOGICAL_LIST, SILT_CONVERTED_LIST},
        [SILT_TYPE_MAP] = {SILT_LOGICAL_MAP, SILT_CONVERTED_MAP},
        [SILT_TYPE_VARIANT] = {SILT_LOGICAL_VARIANT, NO_ANNOTATION},
    };
    annotation found = BY_TYPE[type->id];
    if (found.logical == SILT_LOGICAL_NONE) found.converted = NO_ANNOTATION;
    return found;
}

static void write_logical_type(silt_record *element, const silt_type *type,
                               silt_logical_type logical) {
    silt_record choice = silt_record_open(element, 10);
    silt_record details = silt_record_open(&choice, (int)logical);
    if (logical == SILT_LOGICAL_INTEGER) {
        silt_record_i8(&details, 1, 8 * (int)silt_type_width(type));
        silt_record_bool(&details, 2, true);
    } else if (logical == SILT_LOGICAL_DECIMAL) {
        silt_record_i32(&details, 1, type->scale);
        silt_record_i32(&details, 2, type->precision);
    } else if (logical == SILT_LOGICAL_TIMESTAMP) {
        silt_record_bool(&details, 1, type->id == SILT_TYPE_TIMESTAMP);
        silt_record unit = silt_record_open(&details, 2);
        silt_record_marker(&unit, SILT_UNIT_MICROS);
        silt_record_close(&unit);
    } else if (logical == SILT_LOGICAL_VARIANT) {
        silt_record_i8(&details, 1, VARIANT_VERSION);
    }
    silt_record_close(&details);
    silt_record_close(&choice);
}

/* Starts a SchemaElement, for a leaf or else for a group of `children`. */
static silt_record open_element(layout_walk *walk, const char *name, silt_repetition repetition,
                                const silt_stored_leaf *leaf, size_t children) {
    silt_record element = {.out = &walk->elements};
    walk->layout->element_count++;
    if (leaf) silt_record_i32(&element, 1, leaf->physical);
    if (leaf && leaf->physical == SILT_PHYSICAL_FIXED_BYTES)
        silt_record_i32(&element, 2, (int32_t)leaf->width);
    silt_record_i32(&element, 3, repetition);
    silt_record_bytes(&element, 4, silt_bytes_of(name));
    if (!leaf) silt_record_i32(&element, 5, (int32_t)children);
    return element;
}

static void write_field_element(layout_walk *walk, const silt_field *field,
                                const silt_stored_leaf *leaf, size_t children) {
    silt_record element =
        open_element(walk, silt_field_physical_name(field),
                     field->nullable ? SILT_OPTIONAL : SILT_REQUIRED, leaf, children);
    annotation notes = annotation_of(field->type);
    if (notes.converted != NO_ANNOTATION) silt_record_i32(&element, 6, notes.converted);
    if (notes.logical == SILT_LOGICAL_DECIMAL) {
        silt_record_i32(&element, 7, field->type->scale);
        silt_record_i32(&element, 8, field->type->precision);
    }
    if (field->has_id) silt_record_i32(&element, 9, field->id);
    if (notes.logical) write_logical_type(&element, field->type, notes.logical);
    silt_record_close(&element);
}

static void write_bare_group(layout_walk *walk, const char *name, silt_repetition repetition,
                             size_t children) {
    silt_record element = open_element(walk, name, repetition, NULL, children);
    silt_record_close(&element);
}

static size_t stored_field_count(const silt_type *type) {
    size_t count = 0;
    for (size_t i = 0; i < type->field_count; i++)
        count += type->fields[i].type->id != SILT_TYPE_VOID;
    return count;
}

static silt_status add_summary_leaf(layout_walk *walk, const silt_type *type, silt_error *err) {
    silt_parquet_layout *layout = walk->layout;
    layout->summary = silt_arena_grow(walk->arena, layout->summary, layout->summary_count,
                                      sizeof *layout->summary);
    TRY_ALLOC(layout->summary);
    layout->summary[layout->summary_count++] = (silt_summary_leaf){type, layout->leaf_count};
    return SILT_OK;
}

static silt_status add_leaf(layout_walk *walk, const silt_field *field, position at,
                            silt_error *err) {
    if (field->type->id == SILT_TYPE_YEAR_MONTH || field->type->id == SILT_TYPE_DAY_TIME)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_DATA_TYPES",
                            "column %s is an interval, which a table cannot hold; cast it to a "
                            "number or a string",
                            silt_buffer_string(&walk->name));
    silt_stored_leaf leaf = {
        .name = silt_buffer_copy(&walk->name, walk->arena),
        .type = field->type,
        .steps = (const silt_leaf_step *)silt_arena_copy(walk->arena, walk->steps,
                                                         at.depth * sizeof *walk->steps),
        .depth = at.depth,
        .max_definition = at.definition,
        .max_repetition = at.repetition,
        .summary_definition = at.summary_definition,
        .path = {silt_buffer_copy(&walk->path, walk->arena), walk->path.size},
        .path_length = at.path_length,
    };
    choose_physical_type(&leaf);
    write_field_element(walk, field, &leaf, 0);

    silt_parquet_layout *layout = walk->layout;
    layout->leaves = silt_arena_grow(walk->arena, layout->leaves, layout->leaf_count, sizeof leaf);
    TRY_ALLOC(leaf.name && leaf.steps && leaf.path.data && layout->leaves);
    layout->leaves[layout->leaf_count++] = leaf;
    return SILT_OK;
}

static silt_status add_field(layout_walk *walk, const silt_field *field, position at,
                             silt_error *err);

static silt_status add_struct(layout_walk *walk, const silt_field *field, position at,
                              silt_error *err) {
    const silt_type *type = field->type;
    if (stored_field_count(type) == 0)
        return silt_fail_as(err, SILT_UNSUPPORTED,
                            type->field_count
                                ? "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.STRUCT_ALL_VOID_FIELDS"
                                : "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.STRUCT_NO_FIELDS",
                            "column %s is a struct with no field that has a type, which Parquet "
                            "cannot store; give it such a field, or leave the column out",
                            silt_buffer_string(&walk->name));
    write_field_element(walk, field, NULL, stored_field_count(type));
    for (size_t i = 0; i < type->field_count; i++) {
        silt_field child = type->fields[i];
        if (type->id == SILT_TYPE_VARIANT) child.nullable = false;
        walk->steps[at.depth - 1].child = i;
        TRY(add_field(walk, &child, at, err));
    }
    return SILT_OK;
}

static silt_status add_list(layout_walk *walk, const silt_field *field, position at,
                            silt_error *err) {
    bool is_map = field->type->id == SILT_TYPE_MAP;
    const silt_type *holder = is_map ? field->type->fields[0].type : field->type;
    if (stored_field_count(holder) < holder->field_count)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE",
                            "column %s is %s, whose void contents cannot be stored; cast them to "
                            "a type, such as string",
                            silt_buffer_string(&walk->name), silt_type_name(field->type).text);
    const char *middle = is_map ? "key_value" : "list";
    write_field_element(walk, field, NULL, 1);
    write_bare_group(walk, middle, SILT_REPEATED, holder->field_count);
    silt_emit_bytes(&walk->path, silt_bytes_of(middle));
    at.path_length++;
    at.definition++;
    at.repetition++;
    if (is_map) at.depth++;
    for (size_t i = 0; i < holder->field_count; i++) {
        silt_field child = holder->fields[i];
        child.name = !is_map ? "element" : i == 0 ? "key" : "value";
        child.physical_name = NULL;
        if (is_map && i == 0) child.nullable = false;
        if (is_map) walk->steps[at.depth - 1] = (silt_leaf_step){.child = i};
        TRY(add_field(walk, &child, at, err));
    }
    return SILT_OK;
}

static silt_status add_field(layout_walk *walk, const silt_field *field, position at,
                             silt_error *err) {
    const silt_type *type = field->type;
    if (at.depth + 2 > MAX_STEPS)
        return silt_fail(err, SILT_UNSUPPORTED, "types nest deeper than %d levels; flatten them",
                         SILT_MAX_TYPE_DEPTH);
    at.definition += field->nullable;
    if (!at.summarised && type->id != SILT_TYPE_STRUCT) {
        TRY(add_summary_leaf(walk, type, err));
        at.summarised = true;
        at.summary_definition = at.definition;
    }
    if (type->id == SILT_TYPE_VOID) return SILT_OK;

    size_t path_size = walk->path.size, name_size = walk->name.size;
    silt_emit_bytes(&walk->path, silt_bytes_of(silt_field_physical_name(field)));
    if (at.depth) silt_buffer_byte(&walk->name, '.');
    silt_quote_name(&walk->name, field->name);
    at.path_length++;
    walk->steps[at.depth++] =
        (silt_leaf_step){.optional = field->nullable, .repeated = silt_type_is_list(type)};
    TRY(silt_type_is_list(type)     ? add_list(walk, field, at, err)
        : silt_type_is_nested(type) ? add_struct(walk, field, at, err)
                                    : add_leaf(walk, field, at, err));
    walk->path.size = path_size;
    walk->name.size = name_size;
    return SILT_OK;
}

silt_status silt_parquet_layout_new(const silt_type *schema, const silt_parquet_options *options,
                                    silt_arena *arena, const silt_parquet_layout **out,
                                    silt_error *err) {
    if (stored_field_count(schema) == 0)
        return silt_fail_as(err, SILT_INVALID,
                            schema->field_count
                                ? "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.TABLE_ALL_VOID_COLUMNS"
                                : "DELTA_EMPTY_DATA",
                            "there is no column to store in data files; add one that has a type "
                            "and is not a partition column");
    silt_parquet_layout *layout = ARENA_NEW(arena, silt_parquet_layout, 1);
    TRY_ALLOC(layout);
    TRY_ALLOC(layout->allowance = ARENA_NEW(arena, silt_size_allowance, 1));
    layout->schema = schema;
    if (options) layout->options = *options;
    TRY(silt_compression_check(&layout->options, err));
    TRY_ALLOC(layout->column_starts = ARENA_NEW(arena, size_t, schema->field_count + 1));

    SCOPED(walk_release) layout_walk walk = {.layout = layout, .arena = arena};
    write_bare_group(&walk, "schema", SILT_REQUIRED, stored_field_count(schema));
    for (size_t i = 0; i < schema->field_count; i++) {
        TRY(add_field(&walk, &schema->fields[i], (position){0}, err));
        layout->column_starts[i + 1] = layout->leaf_count;
    }
    layout->elements = (silt_bytes){silt_buffer_copy(&walk.elements, arena), walk.elements.size};
    TRY_ALLOC(layout->elements.data);
    *out = layout;
    return SILT_OK;
}
