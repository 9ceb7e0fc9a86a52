/* Structs, arrays and maps. */
#include "expr/function.h"

#include "base/block.h"
#include "column/compare.h"
#include "column/select.h"
#include "expr/characters.h"

typedef struct span {
    size_t first, count;
} span;

static span span_at(const silt_array *list, size_t row) {
    const int32_t *offsets = list->offsets + silt_row_in(list, row);
    return (span){(size_t)offsets[0], (size_t)(offsets[1] - offsets[0])};
}

static bool has_null_argument(const silt_call *call, size_t row) {
    for (size_t i = 0; i < call->count; i++)
        if (silt_array_is_null(call->in[i], silt_row_in(call->in[i], row))) return true;
    return false;
}

/* Builds a result by appending to `out` for each row. */
typedef silt_status (*row_builder)(const silt_call *call, size_t row, silt_builder *out,
                                   silt_error *err);

static silt_status build_rows(const silt_call *call, row_builder build, silt_array **out,
                              silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, call->node->type, err));
    for (size_t row = 0; row < call->length; row++) {
        if (!(call->node->function->flags & SILT_NEVER_NULL) && has_null_argument(call, row))
            silt_builder_null(&builder);
        else
            TRY(build(call, row, &builder, err));
    }
    return silt_builder_finish(&builder, out, err);
}

/* Defines the kernel `name`, whose body appends one row to `out`. */
#define BUILT_BY_ROW(name)                                                                         \
    static silt_status name##_row(const silt_call *, size_t, silt_builder *, silt_error *);        \
    static silt_status name(const silt_call *call, silt_array **out, silt_error *err) {            \
        return build_rows(call, name##_row, out, err);                                             \
    }                                                                                              \
    static silt_status name##_row(const silt_call *call, size_t row, silt_builder *out,            \
                                  __attribute__((unused)) silt_error *err)

static void append_argument(silt_builder *out, const silt_array *argument, size_t row) {
    silt_builder_range(out, argument, silt_row_in(argument, row), 1);
}

static silt_status need_type(const silt_binding *call, silt_type_id id, silt_error *err) {
    if (call->arguments[0]->type->id == id) return SILT_OK;
    return silt_bind_mismatch(call, id == SILT_TYPE_MAP ? "a map" : "an array", err);
}

/* Constructors */

BUILT_BY_ROW(make_array) {
    for (size_t i = 0; i < call->count; i++) append_argument(out->children, call->in[i], row);
    silt_builder_close(out);
    return SILT_OK;
}

static silt_status bind_array(silt_binding *call, silt_error *err) {
    const silt_type *element;
    TRY(silt_bind_common(call, 0, 1, &element, err));
    TRY_ALLOC(call->type = silt_array_type(call->arena, element, true));
    return SILT_OK;
}

static int order_keys(const void *a, const void *b, void *row) {
    const silt_array *left = *(const silt_array *const *)a, *right = *(const silt_array *const *)b;
    size_t at = *(size_t *)row;
    return silt_rows_compare(left, silt_row_in(left, at), right, silt_row_in(right, at));
}

static silt_status check_keys(const silt_call *call, size_t row, silt_error *err) {
    size_t count = call->count / 2;
    SCOPED(silt_malloc_drop) const silt_array **keys = malloc((count + 1) * sizeof *keys);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < count; i++) keys[i] = call->in[2 * i];
    qsort_r(keys, count, sizeof *keys, order_keys, &row);
    if (count > 0 && silt_array_is_null(keys[0], silt_row_in(keys[0], row)))
        return silt_fail_as(err, SILT_BAD_VALUE, "NULL_MAP_KEY",
                            "a key of %s is null; replace it with coalesce",
                            silt_expr_describe(call->node).text);
    for (size_t i = 1; i < count; i++)
        if (order_keys(&keys[i - 1], &keys[i], &row) == 0)
            return silt_fail_as(err, SILT_BAD_VALUE, "DUPLICATED_MAP_KEY",
                                "two keys of %s are equal; give each key once",
                                silt_expr_describe(call->node).text);
    return SILT_OK;
}

BUILT_BY_ROW(make_map) {
    TRY(check_keys(call, row, err));
    for (size_t i = 0; i < call->count; i++) {
        append_argument(&out->children->children[i % 2], call->in[i], row);
        if (i % 2) silt_builder_close(out->children);
    }
    silt_builder_close(out);
    return SILT_OK;
}

static silt_status bind_map(silt_binding *call, silt_error *err) {
    const silt_type *key, *value;
    if (call->count % 2) return silt_bind_mismatch(call, "a value after each key", err);
    TRY(silt_bind_common(call, 0, 2, &key, err));
    TRY(silt_bind_common(call, 1, 2, &value, err));
    if (call->count) TRY(silt_expr_check_comparable(call->arguments[0], "map", err));
    TRY_ALLOC(call->type = silt_map_type(call->arena, key, value, true));
    return SILT_OK;
}

static silt_status make_struct(const silt_call *call, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *result = silt_array_new(call->node->type, call->length);
    TRY_ALLOC(result);
    for (size_t i = 0; i < result->child_count; i++) {
        const silt_array *field = call->in[2 * i + 1];
        if (field->length == call->length)
            result->children[i] = silt_array_retain(field);
        else
            TRY(silt_array_repeat(field, 0, call->length, &result->children[i], err));
    }
    *out = MOVE(result);
    return SILT_OK;
}

static silt_status bind_struct(silt_binding *call, silt_error *err) {
    silt_field *fields = ARENA_NEW(call->arena, silt_field, call->count / 2);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < call->count; i += 2) {
        if (i + 1 == call->count || !silt_expr_is_text(call->arguments[i]))
            return silt_bind_mismatch(call, "a constant name before each value", err);
        fields[i / 2] =
            (silt_field){call->arguments[i]->value.bytes.data, call->arguments[i + 1]->type, true};
    }
    TRY_ALLOC(call->type = silt_struct_type(call->arena, fields, call->count / 2));
    return SILT_OK;
}

/* Fields */

/* The array of one field of a list's structs, which for a map are its entries. */
static silt_status project_field(const silt_call *call, silt_array **out, silt_error *err) {
    const size_t *position = call->node->prepared;
    silt_array *field = silt_array_field(call->in[0]->children[0], *position);
    if (!field || !(*out = silt_array_view(call->in[0], call->node->type))) {
        silt_array_drop(&field);
        return silt_no_memory(err);
    }
    silt_array_drop(&(*out)->children[0]);
    (*out)->children[0] = field;
    return SILT_OK;
}

static silt_status bind_projection(silt_binding *call, size_t position, silt_error *err) {
    const silt_type *element = call->arguments[0]->type->fields[0].type;
    TRY_ALLOC(call->prepared = silt_arena_copy(call->arena, &position, sizeof position));
    TRY_ALLOC(call->type = silt_array_type(call->arena, element->fields[position].type, true));
    return SILT_OK;
}

static silt_status bind_map_side(silt_binding *call, silt_error *err) {
    TRY(need_type(call, SILT_TYPE_MAP, err));
    return bind_projection(call, (size_t)call->function->variant, err);
}

/* Whether a collation on the way down to a field, or within it, may apply to the field. */
static bool inherits_collation(const silt_expr *parent) {
    return parent->is_collated && parent->kind != SILT_EXPR_COLUMN &&
           parent->kind != SILT_EXPR_FIELD;
}

static silt_status bind_dot(silt_binding *call, silt_error *err) {
    const silt_expr *parent = call->arguments[0];
    const silt_type *type = parent->type;
    if (type->id == SILT_TYPE_MAP) return silt_bind_as(call, "[]", err);
    if (type->id == SILT_TYPE_ARRAY) type = type->fields[0].type;
    if (type->id != SILT_TYPE_STRUCT || !silt_expr_is_text(call->arguments[1]))
        return silt_bind_mismatch(call, "a struct and the name of a field", err);
    size_t position;
    TRY(silt_type_resolve(type, call->arguments[1]->value.bytes.data, &position, err));
    if (type != parent->type) return bind_projection(call, position, err);

    const silt_field *field = &type->fields[position];
    silt_expr *node = silt_expr_node(call->arena, SILT_EXPR_FIELD, field->name, &parent, 1);
    TRY_ALLOC(call->result = node);
    node->type = field->type;
    node->position = position;
    node->nullable |= field->nullable;
    node->is_collated =
        silt_field_is_collated(field) ||
        (inherits_collation(parent) && silt_type_contains(field->type, SILT_TYPE_STRING));
    return silt_expr_fold(&call->result, call->arena, err);
}

/* Elements */

enum { FROM_ONE = 1, NULL_IF_OUTSIDE = 2 };

/* The position of the first element that equals the row's second argument, or -1. */
static int32_t find_element(const silt_call *call, const silt_array *elements, size_t row) {
    span list = span_at(call->in[0], row);
    for (size_t i = list.first; i < list.first + list.count; i++)
        if (silt_rows_compare(elements, i, call->in[1], silt_row_in(call->in[1], row)) == 0)
            return (int32_t)i;
    return -1;
}

static silt_status locate_element(const silt_call *call, size_t row, int32_t *out,
                                  silt_error *err) {
    int variant = call->node->function->variant;
    span list = span_at(call->in[0], row);
    int64_t index = ((const int64_t *)call->in[1]->values)[silt_row_in(call->in[1], row)];
    if (variant & FROM_ONE && index == 0)
        return silt_fail_as(err, SILT_BAD_VALUE, "INVALID_INDEX_OF_ZERO",
                            "%s was given the index 0; count from 1, or back from -1",
                            silt_expr_describe(call->node).text);
    int64_t place = !(variant & FROM_ONE) ? index
                    : index > 0           ? index - 1
                                          : index + (int64_t)list.count;
    if (place >= 0 && place < (int64_t)list.count)
        *out = (int32_t)(list.first + (size_t)place);
    else if (!(variant & NULL_IF_OUTSIDE))
        return silt_fail_as(err, SILT_BAD_VALUE,
                            variant & FROM_ONE ? "INVALID_ARRAY_INDEX_IN_ELEMENT_AT"
                                               : "INVALID_ARRAY_INDEX",
                            "%s fails, as the index %" PRId64 " is outside an array of %zu "
                            "elements; %s gives null",
                            silt_expr_describe(call->node).text, index, list.count,
                            variant & FROM_ONE ? "try_element_at" : "the function get");
    return SILT_OK;
}

static silt_status pick_element(const silt_call *call, silt_array **out, silt_error *err) {
    const silt_array *elements = call->in[0]->children[0];
    bool is_map = call->in[0]->type->id == SILT_TYPE_MAP;
    SCOPED(silt_block_drop) int32_t *picks = silt_block_alloc(call->length * sizeof *picks);
    TRY_ALLOC(picks);
    for (size_t row = 0; row < call->length; row++) {
        picks[row] = -1;
        if (has_null_argument(call, row)) continue;
        if (is_map)
            picks[row] = find_element(call, elements->children[0], row);
        else
            TRY(locate_element(call, row, &picks[row], err));
    }
    return silt_array_take(is_map ? elements->children[1] : elements, picks, call->length, out,
                           err);
}

/* Brings an array's elements, or a map's keys, and the value to look for to one type. */
static silt_status bind_search(silt_binding *call, silt_error *err) {
    const silt_type *list = call->arguments[0]->type, *common;
    bool is_map = list->id == SILT_TYPE_MAP;
    const silt_type *held = is_map ? silt_map_key(list)->type : list->fields[0].type;
    const silt_type *sought = call->arguments[1]->type;
    TRY(silt_common_type(held, sought, call->arena, &common, err));
    if (common && held->id == SILT_TYPE_STRING && sought->id != held->id && is_map) common = NULL;
    if (!common) return silt_bind_mismatch(call, "a value of the kind that is searched", err);
    if (call->arguments[0]->is_collated)
        return silt_expr_check_comparable(call->arguments[0], call->function->name, err);
    list = is_map ? silt_map_type(call->arena, common, silt_map_value(list)->type, true)
                  : silt_array_type(call->arena, common, true);
    TRY_ALLOC(list);
    TRY(silt_bind_cast(call, 0, list, err));
    TRY(silt_bind_cast(call, 1, common, err));
    return silt_expr_check_comparable(call->arguments[1], call->function->name, err);
}

static silt_status bind_element(silt_binding *call, silt_error *err) {
    const silt_type *type = call->arguments[0]->type;
    bool is_subscript = call->function->flags & SILT_SYNTAX;
    if (is_subscript && (type->id == SILT_TYPE_STRUCT ||
                         (type->id == SILT_TYPE_ARRAY && silt_expr_is_text(call->arguments[1]) &&
                          type->fields[0].type->id == SILT_TYPE_STRUCT)))
        return silt_bind_as(call, ".", err);
    if (type->id == SILT_TYPE_MAP && call->function->variant != NULL_IF_OUTSIDE) {
        call->type = silt_map_value(type)->type;
        return bind_search(call, err);
    }
    TRY(need_type(call, SILT_TYPE_ARRAY, err));
    call->type = type->fields[0].type;
    if (call->arguments[1]->type->id != SILT_TYPE_STRING) TRY(silt_bind_letter(call, 1, 'k', err));
    return silt_bind_letter(call, 1, 'l', err);
}

BUILT_BY_ROW(search_array) {
    const silt_array *elements = call->in[0]->children[0];
    span list = span_at(call->in[0], row);
    int32_t found = find_element(call, elements, row);
    if (call->node->type->id == SILT_TYPE_LONG)
        silt_builder_integer(out, found < 0 ? 0 : found - (int64_t)list.first + 1);
    else if (found < 0 && elements->validity &&
             silt_bitmap_count(elements->validity, list.first, list.count) < list.count)
        silt_builder_null(out);
    else
        silt_builder_integer(out, found >= 0);
    return SILT_OK;
}

static silt_status bind_array_search(silt_binding *call, silt_error *err) {
    TRY(need_type(call, SILT_TYPE_ARRAY, err));
    return bind_search(call, err);
}

/* Whole lists */

BUILT_BY_ROW(count_elements) {
    silt_builder_integer(out, (int64_t)span_at(call->in[0], row).count);
    return SILT_OK;
}

static silt_status bind_size(silt_binding *call, silt_error *err) {
    if (silt_type_is_list(call->arguments[0]->type)) return SILT_OK;
    return silt_bind_mismatch(call, "an array or a map", err);
}

BUILT_BY_ROW(find_extreme) {
    const silt_array *elements = call->in[0]->children[0];
    span list = span_at(call->in[0], row);
    size_t best = SIZE_MAX;
    for (size_t i = list.first; i < list.first + list.count; i++)
        if (!silt_array_is_null(elements, i) &&
            (best == SIZE_MAX || silt_order_bit(silt_rows_compare(elements, i, elements, best)) ==
                                     call->node->function->variant))
            best = i;
    if (best == SIZE_MAX)
        silt_builder_null(out);
    else
        silt_builder_range(out, elements, best, 1);
    return SILT_OK;
}

static silt_status bind_extreme(silt_binding *call, silt_error *err) {
    TRY(need_type(call, SILT_TYPE_ARRAY, err));
    call->type = call->arguments[0]->type->fields[0].type;
    return silt_expr_check_comparable(call->arguments[0], call->function->name, err);
}

BUILT_BY_ROW(join_texts) {
    const silt_array *elements = call->in[0]->children[0];
    span list = span_at(call->in[0], row);
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    for (size_t i = list.first, written = 0; i < list.first + list.count; i++) {
        bool is_null = silt_array_is_null(elements, i);
        if (is_null && call->count < 3) continue;
        if (written++)
            silt_buffer_add(&text, silt_array_bytes(call->in[1], silt_row_in(call->in[1], row)));
        silt_buffer_add(&text, is_null
                                   ? silt_array_bytes(call->in[2], silt_row_in(call->in[2], row))
                                   : silt_array_bytes(elements, i));
    }
    TRY_ALLOC(!text.failed);
    silt_builder_bytes(out, silt_buffer_bytes(&text));
    return SILT_OK;
}

static silt_status bind_join(silt_binding *call, silt_error *err) {
    const silt_type *texts = silt_array_type(call->arena, call->type, true);
    TRY_ALLOC(texts);
    TRY(need_type(call, SILT_TYPE_ARRAY, err));
    return silt_bind_cast(call, 0, texts, err);
}

BUILT_BY_ROW(concat_arrays) {
    for (size_t i = 0; i < call->count; i++) {
        span list = span_at(call->in[i], row);
        silt_builder_range(out->children, call->in[i]->children[0], list.first, list.count);
    }
    silt_builder_close(out);
    return SILT_OK;
}

silt_status silt_bind_array_concat(silt_binding *call, silt_error *err) {
    static const silt_function concat = {"concat", .flags = SILT_TOTAL, .kernel = concat_arrays};
    call->function = &concat;
    TRY(silt_bind_common(call, 0, 1, &call->type, err));
    TRY_ALLOC(call->type = silt_type_copy_nullable(call->arena, call->type));
    return SILT_OK;
}

BUILT_BY_ROW(reverse_array) {
    span list = span_at(call->in[0], row);
    for (size_t i = list.first + list.count; i-- > list.first;)
        silt_builder_range(out->children, call->in[0]->children[0], i, 1);
    silt_builder_close(out);
    return SILT_OK;
}

silt_status silt_bind_array_reverse(silt_binding *call, silt_error *err) {
    static const silt_function reverse = {"reverse", .flags = SILT_TOTAL, .kernel = reverse_array};
    call->function = &reverse;
    call->type = call->arguments[0]->type;
    return need_type(call, SILT_TYPE_ARRAY, err);
}

enum {
    CONSTRUCTS = SILT_NEVER_NULL | SILT_ANY_COLLATION,
    READS = SILT_CANNOT_FAIL | SILT_ANY_COLLATION
};

const silt_function silt_collection_functions[] = {
    {".", "**", NULL, 0, READS | SILT_SYNTAX, bind_dot, project_field},
    {"[]", "**", NULL, 0, SILT_ANY_COLLATION | SILT_SYNTAX, bind_element, pick_element},
    {"array", "?*+", NULL, 0, CONSTRUCTS | SILT_CANNOT_FAIL, bind_array, make_array},
    {"map", "?*+", NULL, 0, CONSTRUCTS, bind_map, make_map},
    {"named_struct", "?*+", NULL, 0, CONSTRUCTS | SILT_CANNOT_FAIL, bind_struct, make_struct},
    {"element_at", "**", NULL, FROM_ONE, SILT_ANY_COLLATION, bind_element, pick_element},
    {"try_element_at", "**", NULL, FROM_ONE | NULL_IF_OUTSIDE, SILT_ANY_COLLATION, bind_element,
     pick_element},
    {"get", "**", NULL, NULL_IF_OUTSIDE, READS, bind_element, pick_element},
    {"size", "*>i", NULL, 0, READS, bind_size, count_elements},
    {"cardinality", "*", .flags = READS, .means = "size(a)"},
    {"array_size", "*", .flags = READS, .means = "size(a)"},
    {"array_contains", "**>b", NULL, 0, SILT_CANNOT_FAIL, bind_array_search, search_array},
    {"array_position", "**>l", NULL, 0, SILT_CANNOT_FAIL, bind_array_search, search_array},
    {"array_min", "*", NULL, SILT_LESS, SILT_CANNOT_FAIL, bind_extreme, find_extreme},
    {"array_max", "*", NULL, SILT_GREATER, SILT_CANNOT_FAIL, bind_extreme, find_extreme},
    {"array_join", "*s?s>s", NULL, 0, READS, bind_join, join_texts},
    {"map_keys", "*", NULL, 0, READS, bind_map_side, project_field},
    {"map_values", "*", NULL, 1, READS, bind_map_side, project_field},
    {"map_contains_key", "**", .means = "array_contains(map_keys(a), b)"},
    {0}};
