#include "column/bounds.h"

#include <math.h>

enum {
    DOUBLE_DIGITS = 15, /* A decimal of so many digits survives a trip through a double. */
    MICROS_PER_MILLI = 1000
};

static void widen_logged_decimal(silt_value *value, int direction) {
    silt_int128 magnitude = value->decimal < 0 ? -value->decimal : value->decimal;
    /* A double is off by 2^-53 of the value; scaling it and printing it short add a little. */
    if (magnitude >= (silt_int128)1e15) value->decimal += direction * ((magnitude >> 46) + 1);
}

/* A logged maximum may be only the start of the real one, with or without a last character that was
 * meant to sort above the rest. Such a mark is dropped, and a byte above all UTF-8 takes its place.
 */
static bool widen_logged_string(silt_bytes *max, silt_arena *arena) {
    static const char replacement_character[] = "\xef\xbf\xbd";
    size_t mark = sizeof replacement_character - 1, size = max->size;
    if (size >= mark && memcmp(max->data + size - mark, replacement_character, mark) == 0)
        size -= mark;
    else if (size > 0 && max->data[size - 1] == 0x7f)
        size--;
    char *wider = silt_arena_alloc(arena, size + 1);
    if (!wider) return false;
    if (size) memcpy(wider, max->data, size);
    wider[size] = (char)0xff;
    *max = (silt_bytes){wider, size + 1};
    return true;
}

static void trust_logged(silt_bounds *bounds, const silt_type *type, silt_arena *arena) {
    if (type->id == SILT_TYPE_DECIMAL && type->precision > DOUBLE_DIGITS) {
        if (bounds->has_min) widen_logged_decimal(&bounds->min, -1);
        if (bounds->has_max) widen_logged_decimal(&bounds->max, +1);
    } else if (silt_type_is_timestamp(type)) {
        /* Cut to milliseconds: downwards by most writers, but towards 1970 by some. */
        int64_t *min = &bounds->min.integer, *max = &bounds->max.integer;
        if (bounds->has_min && *min <= 0)
            bounds->has_min = !__builtin_sub_overflow(*min, MICROS_PER_MILLI - 1, min);
        if (bounds->has_max)
            bounds->has_max = !__builtin_add_overflow(*max, MICROS_PER_MILLI - 1, max);
    } else if (type->id == SILT_TYPE_STRING) {
        if (bounds->has_max) bounds->has_max = widen_logged_string(&bounds->max.bytes, arena);
    } else if (type->id == SILT_TYPE_BINARY) { /* Writers do not agree on how to spell these. */
        bounds->has_min = bounds->has_max = false;
    }
}

void silt_bounds_trust(silt_bounds *bounds, const silt_type *type, silt_bounds_source source,
                       bool known_free_of_nan, silt_arena *arena) {
    bool is_float = silt_type_is_floating(type);
    bool is_usable = !silt_type_is_nested(type) && type->id != SILT_TYPE_VOID;
    if (source == SILT_BOUNDS_FROM_LEGACY_PARQUET)
        is_usable &= !silt_type_is_bytes(type) && type->id != SILT_TYPE_DECIMAL;
    /* Spark logs NaN as the greatest value, and its minimum holds. In a footer, NaN is the mark of
     * a writer whose comparisons went astray. */
    bool min_is_nan = is_float && bounds->has_min && isnan(bounds->min.real);
    bool max_is_nan = is_float && bounds->has_max && isnan(bounds->max.real);
    is_usable &= !min_is_nan && (!max_is_nan || source == SILT_BOUNDS_FROM_LOG);
    bounds->has_min &= is_usable;
    bounds->has_max &= is_usable && !max_is_nan;
    bounds->may_hold_nan = is_float && (!known_free_of_nan || min_is_nan || max_is_nan);

    if (source == SILT_BOUNDS_FROM_LOG) trust_logged(bounds, type, arena);
    if (bounds->has_min && bounds->has_max &&
        silt_value_compare(type, &bounds->min, &bounds->max) > 0)
        bounds->has_min = bounds->has_max = false;
    if (bounds->null_count < 0 ||
        (bounds->row_count >= 0 && bounds->null_count > bounds->row_count))
        bounds->null_count = -1;
}

static bool is_all_null(const silt_bounds *bounds) {
    return bounds->row_count == 0 ||
           (bounds->row_count > 0 && bounds->null_count == bounds->row_count);
}

static int64_t add_counts(int64_t a, int64_t b) {
    int64_t sum;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? -1 : sum;
}

void silt_bounds_merge(silt_bounds *total, const silt_bounds *part, const silt_type *type) {
    silt_bounds merged = is_all_null(total) ? *part : *total;
    if (!is_all_null(total) && !is_all_null(part)) {
        merged.has_min &= part->has_min;
        merged.has_max &= part->has_max;
        merged.may_hold_nan |= part->may_hold_nan;
        if (merged.has_min && silt_value_compare(type, &part->min, &merged.min) < 0)
            merged.min = part->min;
        if (merged.has_max && silt_value_compare(type, &part->max, &merged.max) > 0)
            merged.max = part->max;
    }
    merged.null_count = add_counts(total->null_count, part->null_count);
    merged.row_count = add_counts(total->row_count, part->row_count);
    *total = merged;
}

silt_bounds silt_bounds_of(const silt_type *type, silt_value value) {
    bool is_nan = !value.is_null && silt_type_is_floating(type) && isnan(value.real);
    bool is_bound = !value.is_null && !is_nan;
    return (silt_bounds){is_bound, is_bound, value, value, is_nan, value.is_null, 1};
}
