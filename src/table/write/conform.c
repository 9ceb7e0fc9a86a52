/* What lies under a null is arbitrary, and must fail neither a cast nor a rule. So on the way down,
 * a struct's nulls are copied into its fields, and a list is cut to the elements of its rows. */
#include "table/write/conform_plan.h"

#include "column/select.h"
#include "expr/characters.h"

enum { SHOWN_BYTES = 100 };

/* As Delta on Spark does, spaces at the end count, and a CHAR is stored as it is given. */
static silt_status check_lengths(const silt_conform_node *node, const silt_array *strings,
                                 silt_error *err) {
    silt_length_rule rule = node->length;
    for (size_t row = 0; row < strings->length; row++) {
        silt_bytes text = silt_array_bytes(strings, row);
        if (text.size > rule.length && !silt_array_is_null(strings, row) &&
            (size_t)silt_character_count(text) > rule.length)
            return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_EXCEED_CHAR_VARCHAR_LIMIT",
                                "column %s is %s(%zu), which '%.*s' exceeds; shorten the value",
                                node->name, rule.type_name, rule.length,
                                BYTES_ARGS(silt_utf8_prefix(text, SHOWN_BYTES)));
    }
    return SILT_OK;
}

static silt_status conform_leaf(const silt_conformer *conformer, const silt_conform_node *node,
                                const silt_array *array, silt_array **out, silt_error *err) {
    const silt_type *to = node->field->type;
    SCOPED(silt_array_drop) silt_array *cast = NULL;
    if (silt_type_equal(array->type, to)) {
        cast = silt_array_retain(array);
    } else if (array->type->id == SILT_TYPE_VOID) {
        TRY_ALLOC(cast = silt_array_nulls(to, array->length));
    } else {
        silt_status status =
            silt_cast(array, to, conformer->cast_mode, conformer->zone, &cast, err);
        if (status != SILT_OK) {
            silt_error_prefix(err, "in column %s: ", node->name);
            return status;
        }
    }
    if (node->length.type_name) TRY(check_lengths(node, cast, err));
    *out = MOVE(cast);
    return SILT_OK;
}

static bool hides_elements(const silt_array *list) {
    for (size_t row = 0; list->validity && row < list->length; row++)
        if (silt_array_is_null(list, row) && list->offsets[row] != list->offsets[row + 1])
            return true;
    return false;
}

/* A list whose child holds the elements of its rows and no others. Its child may be replaced. */
static silt_status tighten_list(const silt_array *list, silt_array **out, silt_error *err) {
    size_t length = list->length;
    if (hides_elements(list)) {
        SCOPED(silt_malloc_drop) int32_t *rows = calloc(length, sizeof *rows);
        TRY_ALLOC(rows);
        for (size_t i = 0; i < length; i++) rows[i] = silt_array_is_null(list, i) ? -1 : (int32_t)i;
        return silt_array_take(list, rows, length, out, err);
    }
    SCOPED(silt_array_drop) silt_array *tight = silt_array_alloc(list->type, length);
    TRY_ALLOC(tight && silt_array_add_nulls(tight, list));
    int32_t first = list->offsets[0];
    for (size_t i = 0; i <= length; i++) tight->offsets[i] = list->offsets[i] - first;
    TRY_ALLOC(tight->children[0] = silt_array_slice(list->children[0], (size_t)first,
                                                    (size_t)tight->offsets[length]));
    *out = MOVE(tight);
    return SILT_OK;
}

static silt_status conform_node(const silt_conformer *conformer, const silt_conform_node *node,
                                const silt_array *array, size_t nulls_above, silt_array **out,
                                silt_error *err);

static silt_status conform_list(const silt_conformer *conformer, const silt_conform_node *node,
                                const silt_array *array, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *list = NULL;
    TRY(tighten_list(array, &list, err));
    SCOPED(silt_array_drop) silt_array *elements = MOVE(list->children[0]);
    list->type = node->field->type;
    TRY(conform_node(conformer, node->children, elements, 0, &list->children[0], err));
    *out = MOVE(list);
    return SILT_OK;
}

static silt_status conform_struct(const silt_conformer *conformer, const silt_conform_node *node,
                                  const silt_array *array, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *result = silt_array_new(node->field->type, array->length);
    TRY_ALLOC(result && silt_array_add_nulls(result, array));
    for (size_t i = 0; i < result->child_count; i++) {
        const silt_conform_node *child = &node->children[i];
        if (child->source < 0) {
            TRY_ALLOC(result->children[i] = silt_array_nulls(child->field->type, array->length));
            continue;
        }
        SCOPED(silt_array_drop) silt_array *field = silt_array_field(array, (size_t)child->source);
        TRY_ALLOC(field);
        TRY(conform_node(conformer, child, field, array->null_count, &result->children[i], err));
    }
    *out = MOVE(result);
    return SILT_OK;
}

static silt_status conform_node(const silt_conformer *conformer, const silt_conform_node *node,
                                const silt_array *array, size_t nulls_above, silt_array **out,
                                silt_error *err) {
    if (!node->field->nullable && array->null_count > nulls_above)
        return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                            "NOT NULL constraint violated for column %s; give every row a value",
                            node->name);
    if (!node->children) return conform_leaf(conformer, node, array, out, err);
    if (silt_type_is_list(array->type)) return conform_list(conformer, node, array, out, err);
    return conform_struct(conformer, node, array, out, err);
}

silt_status silt_conform(const silt_conformer *conformer, const silt_array *batch, silt_array **out,
                         silt_error *err) {
    return conform_struct(conformer, &conformer->root, batch, out, err);
}

silt_status silt_conform_column(const silt_conformer *conformer, size_t column,
                                const silt_array *values, silt_array **out, silt_error *err) {
    return conform_node(conformer, &conformer->root.children[column], values, 0, out, err);
}
