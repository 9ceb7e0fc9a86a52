/* Which casts exist, and how they go through arrays and nesting. */
#include "column/cast_atomic.h"

#include "base/block.h"
#include "column/builder.h"
#include "column/format.h"
#include "column/select.h"
#include "column/variant.h"
#include "column/variant_encoding.h"

#include <stdio.h>

static bool same_family(const silt_type *a, const silt_type *b) {
    return a->id == b->id || (silt_type_is_numeric(a) && silt_type_is_numeric(b)) ||
           (silt_type_is_datetime(a) && silt_type_is_datetime(b));
}

/* Whether a cast, in either direction, treats `other` as a number. */
static bool counts_as_number(const silt_type *other, const silt_type *number) {
    if (!silt_type_is_numeric(number)) return false;
    if (other->id == SILT_TYPE_YEAR_MONTH || other->id == SILT_TYPE_DAY_TIME)
        return !silt_type_is_floating(number);
    return other->id == SILT_TYPE_BOOLEAN || other->id == SILT_TYPE_TIMESTAMP;
}

static bool can_cast_fields(const silt_type *from, const silt_type *to, silt_cast_mode mode) {
    if (from->id != to->id || from->field_count != to->field_count) return false;
    /* A key cannot be null, so it may only take a cast that does not parse. */
    if (to->id == SILT_TYPE_MAP && mode == SILT_CAST_TRY &&
        !silt_can_cast(silt_map_key(from)->type, silt_map_key(to)->type, SILT_CAST_STORE))
        return false;
    for (size_t i = 0; i < to->field_count; i++)
        if (!silt_can_cast(from->fields[i].type, to->fields[i].type, mode)) return false;
    return true;
}

bool silt_can_cast(const silt_type *from, const silt_type *to, silt_cast_mode mode) {
    if (from->id == SILT_TYPE_VOID) return true;
    if (to->id == SILT_TYPE_VARIANT && (mode == SILT_CAST_ANSI || mode == SILT_CAST_TRY))
        return silt_variant_can_hold(from, false);
    if (silt_type_is_nested(to)) return can_cast_fields(from, to, mode);
    if (same_family(from, to)) return true;
    if (mode == SILT_CAST_EXACT) return silt_type_is_bytes(from) && silt_type_is_bytes(to);
    bool is_variant = from->id == SILT_TYPE_VARIANT;
    if (to->id == SILT_TYPE_STRING)
        return mode != SILT_CAST_STORE || is_variant || !silt_type_is_nested(from);
    if (mode == SILT_CAST_STORE || to->id == SILT_TYPE_VOID) return false;
    return from->id == SILT_TYPE_STRING || is_variant || counts_as_number(from, to) ||
           counts_as_number(to, from);
}

/* Whether the same buffers mean the same values under both types. */
static bool is_only_renamed(const silt_type *from, const silt_type *to, const silt_zone *zone) {
    if (from->id != to->id)
        return (from->id == SILT_TYPE_STRING && to->id == SILT_TYPE_BINARY) ||
               (!zone && silt_type_is_timestamp(from) && silt_type_is_timestamp(to));
    for (size_t i = 0; i < to->field_count; i++)
        if (!is_only_renamed(from->fields[i].type, to->fields[i].type, zone)) return false;
    return from->scale == to->scale && from->precision <= to->precision;
}

static silt_status rename_type(const silt_array *array, const silt_type *to, silt_array **out,
                               silt_error *err) {
    SCOPED(silt_array_drop)
    silt_array *view = array->type == to ? silt_array_retain(array) : silt_array_view(array, to);
    TRY_ALLOC(view);
    for (size_t i = 0; view != array && i < view->child_count; i++) {
        silt_array_drop(&view->children[i]);
        TRY(rename_type(array->children[i], to->fields[i].type, &view->children[i], err));
    }
    *out = MOVE(view);
    return SILT_OK;
}

/* A variant's scalar is cast as a value of its own type would be. Its text is put in `text`. */
static silt_status cast_variant(const silt_cast_plan *plan, const silt_array *array, size_t row,
                                silt_buffer *text, silt_value *out, silt_error *err) {
    silt_bytes bytes = silt_array_bytes(array->children[1], row);
    silt_variant_scalar scalar = {.type = array->type};
    if (silt_variant_kind(bytes) < SILT_VARIANT_OBJECT && !silt_variant_read_scalar(bytes, &scalar))
        return silt_variant_damaged(err);
    *out = (silt_value){.is_null = true};
    if (scalar.value.is_null) return SILT_OK;
    bool has_own_type = scalar.type != array->type && scalar.primitive < SILT_VARIANT_TIME;
    bool to_string = plan->to->id == SILT_TYPE_STRING;
    if (to_string && !(has_own_type && silt_type_is_bytes(scalar.type))) {
        text->size = 0;
        if (has_own_type)
            silt_value_write_text(text, scalar.type, &scalar.value, plan->zone);
        else
            TRY(silt_row_write_json(text, array, row, plan->zone, err));
        TRY_ALLOC(!text->failed);
        *out = (silt_value){.bytes = silt_buffer_bytes(text)};
        return SILT_OK;
    }
    silt_cast_plan inner = {scalar.type, plan->to, plan->mode, plan->zone};
    if (has_own_type && silt_can_cast(inner.from, inner.to, SILT_CAST_ANSI)) {
        silt_status status = silt_cast_value(&inner, &scalar.value, out, err);
        if (status == SILT_BAD_VALUE && err)
            snprintf(err->class_name, sizeof err->class_name, "INVALID_VARIANT_CAST");
        return status;
    }
    if (plan->mode == SILT_CAST_TRY) return SILT_OK;
    return silt_fail_as(
        err, SILT_BAD_VALUE, "INVALID_VARIANT_CAST",
        "a variant holds a value that cannot be cast to %s; use try_cast to get NULL instead",
        silt_type_name(plan->to).text);
}

static silt_status cast_rows(const silt_cast_plan *plan, const silt_array *array, silt_array **out,
                             silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    TRY(silt_builder_init(&builder, plan->to, err));
    for (size_t row = 0; row < array->length; row++) {
        silt_value result = {.is_null = silt_array_is_null(array, row)};
        if (!result.is_null && plan->from->id == SILT_TYPE_VARIANT) {
            TRY(cast_variant(plan, array, row, &text, &result, err));
        } else if (!result.is_null) {
            silt_value value = silt_array_value(array, row);
            TRY(silt_cast_value(plan, &value, &result, err));
        }
        silt_builder_value(&builder, &result);
    }
    return silt_builder_finish(&builder, out, err);
}

static silt_status cast_atoms(const silt_cast_plan *plan, const silt_array *array, silt_array **out,
                              silt_error *err) {
    if (silt_type_width(plan->from) && silt_type_width(plan->to)) {
        SCOPED(silt_array_drop) silt_array *result = silt_array_alloc(plan->to, array->length);
        TRY_ALLOC(result && silt_array_add_nulls(result, array));
        if (silt_cast_numbers(plan, array, result->values)) {
            *out = MOVE(result);
            return SILT_OK;
        }
    }
    return cast_rows(plan, array, out, err);
}

/* A binary inside a nested value is written as it is, so the text may not be UTF-8. */
static silt_status cast_to_text(const silt_cast_plan *plan, const silt_array *array,
                                silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *text = NULL;
    TRY(silt_array_format(array, silt_row_write_text, plan->zone, &text, err));
    if (!silt_type_contains(plan->from, SILT_TYPE_BINARY)) {
        *out = MOVE(text);
        return SILT_OK;
    }
    silt_cast_plan check = {silt_type_of(SILT_TYPE_BINARY), plan->to, plan->mode, NULL};
    return cast_rows(&check, text, out, err);
}

static silt_status cast(const silt_cast_plan *outer, const silt_array *array, const silt_type *to,
                        silt_array **out, silt_error *err);

static silt_status cast_fields(const silt_cast_plan *plan, const silt_array *array,
                               silt_array *result, silt_error *err) {
    for (size_t i = 0; i < result->child_count; i++) {
        const silt_type *to = plan->to->fields[i].type;
        bool can_fail = !is_only_renamed(array->children[i]->type, to, plan->zone);
        SCOPED(silt_array_drop)
        silt_array *field =
            can_fail ? silt_array_field(array, i) : silt_array_retain(array->children[i]);
        TRY_ALLOC(field);
        TRY(cast(plan, field, to, &result->children[i], err));
        /* A field that is not nullable keeps none of the nulls that it was lent. */
        if (can_fail && !plan->to->fields[i].nullable &&
            result->children[i]->null_count == array->null_count)
            silt_array_set_validity(result->children[i], NULL);
    }
    return SILT_OK;
}

/* The elements of the rows that are not null, end to end; `offsets` gets where each row starts. */
static silt_status live_elements(const silt_array *list, int32_t *offsets, silt_array **out,
                                 silt_error *err) {
    const int32_t *old = list->offsets;
    offsets[0] = 0;
    for (size_t row = 0; row < list->length; row++)
        offsets[row + 1] =
            offsets[row] + (silt_array_is_null(list, row) ? 0 : old[row + 1] - old[row]);
    size_t count = (size_t)offsets[list->length];
    if (offsets[list->length] == old[list->length] - old[0]) {
        TRY_ALLOC(*out = silt_array_slice(list->children[0], (size_t)old[0], count));
        return SILT_OK;
    }
    SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(count * sizeof *rows);
    TRY_ALLOC(rows);
    for (size_t row = 0; row < list->length; row++)
        for (int32_t i = offsets[row]; i < offsets[row + 1]; i++)
            rows[i] = old[row] + (i - offsets[row]);
    return silt_array_take(list->children[0], rows, count, out, err);
}

static silt_status cast_elements(const silt_cast_plan *plan, const silt_array *list,
                                 silt_array *result, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *elements = NULL;
    TRY(live_elements(list, result->offsets, &elements, err));
    TRY(cast(plan, elements, plan->to->fields[0].type, &result->children[0], err));
    if (plan->to->id == SILT_TYPE_MAP && result->children[0]->children[0]->null_count)
        return silt_fail_as(err, SILT_BAD_VALUE, "NULL_MAP_KEY",
                            "a map's key is null once it is cast to %s; cast it to a wider type",
                            silt_type_name(silt_map_key(plan->to)->type).text);
    return SILT_OK;
}

static silt_status cast(const silt_cast_plan *outer, const silt_array *array, const silt_type *to,
                        silt_array **out, silt_error *err) {
    silt_cast_plan plan = {array->type, to, outer->mode, outer->zone};
    if (is_only_renamed(plan.from, to, plan.zone)) return rename_type(array, to, out, err);
    if (array->null_count == array->length) {
        TRY_ALLOC(*out = silt_array_nulls(to, array->length));
        return SILT_OK;
    }
    if (to->id == SILT_TYPE_STRING && plan.from->id != SILT_TYPE_VARIANT &&
        plan.from->id != SILT_TYPE_BINARY)
        return cast_to_text(&plan, array, out, err);
    if (to->id == SILT_TYPE_VARIANT) return silt_variant_of(array, out, err);
    if (!silt_type_is_nested(to)) return cast_atoms(&plan, array, out, err);
    SCOPED(silt_array_drop) silt_array *result = silt_array_alloc(to, array->length);
    TRY_ALLOC(result && silt_array_add_nulls(result, array));
    TRY((silt_type_is_list(to) ? cast_elements : cast_fields)(&plan, array, result, err));
    *out = MOVE(result);
    return SILT_OK;
}

silt_status silt_cast(const silt_array *array, const silt_type *to, silt_cast_mode mode,
                      const silt_zone *zone, silt_array **out, silt_error *err) {
    if (!silt_can_cast(array->type, to, mode))
        return silt_fail_as(
            err, SILT_INVALID, "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
            "cannot cast %s to %s; %s", silt_type_name(array->type).text, silt_type_name(to).text,
            silt_can_cast(array->type, to, SILT_CAST_ANSI) ? "cast it explicitly first"
                                                           : "choose another type");
    return cast(&(silt_cast_plan){.mode = mode, .zone = zone}, array, to, out, err);
}
