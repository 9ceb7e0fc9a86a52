/* Rebuilds variants from their shredded columns. Recursion follows the type, whose depth is
 * bounded. */
#include "column/variant.h"

#include "base/interner.h"
#include "column/builder.h"
#include "column/variant_build.h"

/* A `value` column and its `typed_value`; either may be NULL. */
typedef struct group {
    const silt_array *rows, *value, *typed;
    struct group *children; /* An object's fields, or an array's element. */
    size_t name;            /* Of an object's field: its number in `field_names`. */
} group;

/* Where a shredded field's name is in the metadata, if `generation` is the current one. */
typedef struct name_place {
    size_t generation, id;
} name_place;

typedef struct rebuilder {
    silt_arena arena;
    silt_interner field_names;
    name_place *places;
    size_t generation;
    silt_bytes metadata;
    silt_variant_list names;
    silt_variant_writer writer;
} rebuilder;

static void rebuilder_release(rebuilder *r) {
    silt_arena_release(&r->arena);
    silt_interner_release(&r->field_names);
    silt_variant_writer_release(&r->writer);
}

static silt_status bad_layout(const silt_type *type, silt_error *err) {
    return silt_fail_as(err, SILT_CORRUPT, "INVALID_VARIANT_SHREDDING_SCHEMA",
                        "%s is not a way to store a variant; rewrite the file with Spark",
                        silt_type_name(type).text);
}

static const silt_array *child_named(const silt_array *parent, const char *name) {
    ptrdiff_t index = silt_type_find(parent->type, name, 0);
    return index < 0 ? NULL : parent->children[index];
}

static silt_status plan_group(rebuilder *r, const silt_array *rows, group *out, silt_error *err) {
    if (rows->type->id != SILT_TYPE_STRUCT) return bad_layout(rows->type, err);
    out->rows = rows;
    out->value = child_named(rows, "value");
    const silt_array *typed = out->typed = child_named(rows, "typed_value");
    if (out->value ? out->value->type->id != SILT_TYPE_BINARY : !typed)
        return bad_layout(rows->type, err);
    if (!typed || (typed->type->id != SILT_TYPE_STRUCT && typed->type->id != SILT_TYPE_ARRAY))
        return SILT_OK;
    TRY_ALLOC(out->children = ARENA_NEW(&r->arena, group, typed->child_count));
    for (size_t i = 0; i < typed->child_count; i++) {
        int64_t name =
            silt_interner_add(&r->field_names, silt_bytes_of(typed->type->fields[i].name));
        TRY_ALLOC(name >= 0);
        out->children[i].name = (size_t)name;
        TRY(plan_group(r, typed->children[i], &out->children[i], err));
    }
    return SILT_OK;
}

static bool use_metadata(rebuilder *r, silt_bytes metadata) {
    if (r->generation && silt_bytes_equal(metadata, r->metadata)) return true;
    r->metadata = metadata;
    r->generation++;
    if (!silt_variant_open_names(metadata, &r->names)) return false;
    for (size_t id = 0; id < r->names.count; id++) {
        silt_bytes name;
        if (!silt_variant_name(&r->names, id, &name)) return false;
        int64_t number = silt_interner_find(&r->field_names, name);
        if (number >= 0) r->places[number] = (name_place){r->generation, id};
    }
    return true;
}

static bool has(const group *g, const silt_array *column, size_t row) {
    return column && !silt_array_is_null(g->rows, row) && !silt_array_is_null(column, row);
}

static bool push_field(rebuilder *r, size_t id, size_t offset) {
    silt_variant_member field = {.id = id, .offset = offset};
    if (!silt_variant_name(&r->names, id, &field.name)) return false;
    silt_variant_push(&r->writer, field);
    return true;
}

static bool rebuild(rebuilder *r, const group *g, size_t row);

/* The fields that were not shredded come first, so their offsets hold as they are. */
static bool copy_fields(rebuilder *r, silt_bytes value) {
    silt_variant_list object;
    if (silt_variant_kind(value) != SILT_VARIANT_OBJECT || !silt_variant_open(value, &object))
        return false;
    silt_buffer_append(&r->writer.value, object.data.data, object.data.size);
    for (size_t i = 0; i < object.count; i++) {
        size_t offset = silt_variant_offset(&object, i);
        if (offset >= object.data.size || !push_field(r, silt_variant_id(&object, i), offset))
            return false;
    }
    return true;
}

static bool rebuild_object(rebuilder *r, const group *g, size_t row) {
    silt_variant_container open = silt_variant_begin(&r->writer, SILT_VARIANT_OBJECT);
    if (has(g, g->value, row) && !copy_fields(r, silt_array_bytes(g->value, row))) return false;
    for (size_t i = 0; i < g->typed->child_count; i++) {
        const group *field = &g->children[i];
        if (!has(field, field->value, row) && !has(field, field->typed, row)) continue;
        name_place place = r->places[field->name];
        if (place.generation != r->generation ||
            !push_field(r, place.id, r->writer.value.size - open.start) || !rebuild(r, field, row))
            return false;
    }
    return silt_variant_close(&r->writer, open, r->names.count);
}

static bool rebuild_array(rebuilder *r, const group *g, size_t row) {
    silt_variant_container open = silt_variant_begin(&r->writer, SILT_VARIANT_ARRAY);
    for (int32_t i = g->typed->offsets[row]; i < g->typed->offsets[row + 1]; i++) {
        silt_variant_push(&r->writer,
                          (silt_variant_member){.offset = r->writer.value.size - open.start});
        if (!rebuild(r, g->children, (size_t)i)) return false;
    }
    return silt_variant_close(&r->writer, open, r->names.count);
}

static bool rebuild(rebuilder *r, const group *g, size_t row) {
    bool has_value = has(g, g->value, row);
    if (!has(g, g->typed, row)) {
        silt_bytes value = has_value ? silt_array_bytes(g->value, row) : (silt_bytes){"\0", 1};
        silt_buffer_append(&r->writer.value, value.data, value.size);
        return value.size > 0;
    }
    const silt_type *type = g->typed->type;
    if (type->id == SILT_TYPE_STRUCT) return rebuild_object(r, g, row);
    if (has_value) return false;
    if (type->id == SILT_TYPE_ARRAY) return rebuild_array(r, g, row);
    if (silt_type_is_nested(type)) return false;
    silt_value value = silt_array_value(g->typed, row);
    return silt_variant_write_scalar(&r->writer.value, type, &value);
}

static silt_status rebuild_values(rebuilder *r, const group *root, const silt_array *metadata,
                                  silt_array **out, silt_error *err) {
    SCOPED(silt_builder_release) silt_builder values = {0};
    TRY(silt_builder_init(&values, silt_type_of(SILT_TYPE_BINARY), err));
    TRY_ALLOC(r->places = ARENA_NEW(&r->arena, name_place, r->field_names.count));
    for (size_t row = 0; row < root->rows->length; row++) {
        r->writer.value.size = 0;
        if (!silt_array_is_null(root->rows, row) &&
            !(use_metadata(r, silt_array_bytes(metadata, row)) && rebuild(r, root, row)))
            return silt_variant_damaged(err);
        TRY_ALLOC(!r->writer.value.failed && !r->writer.members.failed);
        silt_builder_bytes(&values, silt_buffer_bytes(&r->writer.value));
    }
    return silt_builder_finish(&values, out, err);
}

static bool lacks_a_value(const group *root) {
    for (size_t row = 0; root->value->null_count && row < root->rows->length; row++)
        if (!silt_array_is_null(root->rows, row) && !has(root, root->value, row)) return true;
    return false;
}

silt_status silt_variant_unshred(const silt_array *stored, silt_array **out, silt_error *err) {
    SCOPED(rebuilder_release) rebuilder r = {0};
    group root = {0};
    TRY(plan_group(&r, stored, &root, err));
    const silt_array *metadata = child_named(stored, "metadata");
    if (!metadata || metadata->type->id != SILT_TYPE_BINARY) return bad_layout(stored->type, err);

    SCOPED(silt_array_drop)
    silt_array *result = silt_array_new(silt_type_of(SILT_TYPE_VARIANT), stored->length);
    TRY_ALLOC(result && silt_array_add_nulls(result, stored));
    result->children[0] = silt_array_retain(metadata);
    if (root.typed || lacks_a_value(&root))
        TRY(rebuild_values(&r, &root, metadata, &result->children[1], err));
    else
        result->children[1] = silt_array_retain(root.value);
    *out = MOVE(result);
    return SILT_OK;
}
