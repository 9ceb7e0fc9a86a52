/* Imports numbers, times and strings. Each check first runs over every slot in one typed loop, and
 * looks at rows and their nulls only if that finds something. */
#include "column/arrow_layout.h"

#include "base/block.h"
#include "base/cpu.h"
#include "base/datetime.h"
#include "base/decimal.h"
#include "column/select.h"
#include "column/utf8.h"

#include <math.h>
#include <stdatomic.h>

/* Arrow only recommends alignment, and only of 8 bytes. */
#define LOAD(Type, items, index)                                                                   \
    (((const struct __attribute__((packed, may_alias)) { Type item; } *)(items))[index].item)

static void *borrow(const silt_arrow_range *range, silt_array *result, unsigned which,
                    const void *buffer) {
    if (!result->owner) atomic_fetch_add(&range->reader->batch->references, 1);
    result->owner = range->reader->batch;
    result->release_owner = silt_arrow_batch_release;
    result->borrowed |= which;
    return (void *)buffer;
}

static bool allocate_values(silt_array *result) {
    return (result->values = silt_block_alloc(result->length * silt_type_width(result->type)));
}

static silt_status import_bits(const silt_arrow_range *range, silt_array *result, silt_error *err) {
    size_t first = (size_t)range->array->offset + range->first;
    const uint8_t *bits = range->array->buffers[1];
    if (first % 8 == 0) {
        result->values = borrow(range, result, SILT_BORROWS_VALUES, bits + first / 8);
        return SILT_OK;
    }
    TRY_ALLOC(result->values = silt_bitmap_new(range->count, false));
    silt_bitmap_copy(result->values, 0, bits, first, range->count);
    return SILT_OK;
}

static silt_status import_plain(const silt_arrow_range *range, silt_array *result,
                                silt_error *err) {
    size_t width = range->column->width;
    const char *items = silt_arrow_items(range, 1, width);
    if ((uintptr_t)items % width == 0) {
        result->values = borrow(range, result, SILT_BORROWS_VALUES, items);
        return SILT_OK;
    }
    TRY_ALLOC(allocate_values(result));
    memcpy(result->values, items, range->count * width);
    return SILT_OK;
}

#define WIDEN(From, To)                                                                            \
    for (size_t i = 0; i < count; i++) ((To *)out)[i] = LOAD(From, in, i);                         \
    break

KERNEL(widen_unsigned, (const char *in, size_t width, size_t count, void *restrict out),
       (in, width, count, out)) {
    switch (width) {
    case 1: WIDEN(uint8_t, int16_t);
    case 2: WIDEN(uint16_t, int32_t);
    case 4: WIDEN(uint32_t, int64_t);
    default: WIDEN(uint64_t, silt_int128);
    }
}

static void widen_half_floats(const char *in, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) {
        uint32_t half = LOAD(uint16_t, in, i), exponent = half >> 10 & 31, fraction = half & 1023;
        float size = exponent ? (float)(fraction + 1024) * (float)(1U << exponent) * 0x1p-25F
                              : (float)fraction * 0x1p-24F;
        if (exponent == 31) size = fraction ? NAN : INFINITY;
        out[i] = half >> 15 ? -size : size;
    }
}

/* False for a 256-bit value that needs its upper half. */
static bool load_decimal(const char *items, size_t width, size_t row, silt_int128 *out) {
    if (width <= 8) {
        *out = width == 4 ? LOAD(int32_t, items, row) : LOAD(int64_t, items, row);
        return true;
    }
    const char *item = items + row * width;
    *out = LOAD(silt_int128, item, 0);
    return width == 16 || LOAD(silt_int128, item, 1) == (*out < 0 ? -1 : 0);
}

static bool decimals_fit(const char *items, size_t count, int precision) {
    bool fit = true;
    for (size_t i = 0; i < count; i++)
        fit &= silt_decimal_fits(LOAD(silt_int128, items, i), precision);
    return fit;
}

static silt_status import_decimals(const silt_arrow_range *range, silt_array *result,
                                   silt_error *err) {
    const silt_arrow_column *column = range->column;
    const silt_type *type = result->type;
    const char *items = silt_arrow_items(range, 1, column->width);
    if (column->width == 16 && column->scale == type->scale &&
        decimals_fit(items, range->count, type->precision))
        return import_plain(range, result, err);
    TRY_ALLOC(allocate_values(result));
    silt_int128 *out = result->values;
    for (size_t row = 0; row < range->count; row++) {
        silt_decimal value = {.scale = column->scale};
        if (load_decimal(items, column->width, row, &value.unscaled) &&
            silt_decimal_rescale(value, type->precision, type->scale, &out[row]))
            continue;
        out[row] = 0;
        if (silt_arrow_is_live(range, result, row))
            return silt_fail_as(err, SILT_BAD_VALUE, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
                                "column '%s' has a value with more digits than %s holds; cast it "
                                "to a type that fits, or to a string",
                                column->name, silt_type_name(type).text);
    }
    return SILT_OK;
}

typedef enum tick_fault { TICK_FITS, TICK_OVERFLOWS, TICK_IS_TOO_FINE } tick_fault;

/* Inlined with constant units, so that no loop divides. */
ALWAYS_INLINE tick_fault convert_tick(int64_t ticks, int64_t multiplier, int64_t divisor,
                                      int64_t *out) {
    if (__builtin_mul_overflow(silt_floor_div(ticks, divisor), multiplier, out))
        return TICK_OVERFLOWS;
    return ticks % divisor ? TICK_IS_TOO_FINE : TICK_FITS;
}

static silt_status refuse_tick(const silt_arrow_column *column, int64_t ticks, tick_fault fault,
                               silt_error *err) {
    if (fault == TICK_OVERFLOWS)
        return silt_fail_as(err, SILT_BAD_VALUE, "CAST_OVERFLOW",
                            "column '%s' has the value %" PRId64
                            ", which is out of range for a %s; correct it, or check its unit",
                            column->name, ticks, silt_type_name(column->type).text);
    if (column->type->id == SILT_TYPE_DATE)
        return silt_arrow_invalid(column, "a date64 is not a whole number of days", err);
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_timestamp_write_iso_ntz(&text, silt_floor_div(ticks, 1000), 6);
    return silt_fail_as(
        err, SILT_BAD_VALUE, "SILT_CAST_CHANGES_VALUE",
        "column '%s' has the timestamp %s%03d%s, but Delta keeps only microseconds; set "
        "truncate_timestamps (--truncate-timestamps) to drop the nanoseconds",
        column->name, silt_buffer_string(&text), (int)silt_floor_mod(ticks, 1000),
        column->type->id == SILT_TYPE_TIMESTAMP ? "Z" : "");
}

ALWAYS_INLINE silt_status convert_ticks(const silt_arrow_range *range, silt_array *result,
                                        int64_t multiplier, int64_t divisor, bool to_date,
                                        silt_error *err) {
    const char *items = silt_arrow_items(range, 1, sizeof(int64_t));
    bool truncate = !to_date && range->reader->options.truncate_timestamps;
    void *out = result->values;
    for (size_t row = 0, count = range->count; row < count; row++) {
        int64_t ticks = LOAD(int64_t, items, row), value;
        tick_fault fault = convert_tick(ticks, multiplier, divisor, &value);
        if (to_date)
            ((int32_t *)out)[row] = (int32_t)value;
        else
            ((int64_t *)out)[row] = value;
        if (to_date && value != (int32_t)value) fault = TICK_OVERFLOWS;
        if (fault != TICK_FITS && !(truncate && fault == TICK_IS_TOO_FINE) &&
            silt_arrow_is_live(range, result, row))
            return refuse_tick(range->column, ticks, fault, err);
    }
    return SILT_OK;
}

static silt_status import_ticks(const silt_arrow_range *range, silt_array *result,
                                silt_error *err) {
    TRY_ALLOC(allocate_values(result));
    if (result->type->id == SILT_TYPE_DATE)
        return convert_ticks(range, result, 1, SILT_MICROS_PER_DAY / 1000, true, err);
    if (range->column->scale == 9) return convert_ticks(range, result, 1, 1000, false, err);
    return convert_ticks(range, result, range->column->scale ? 1000 : SILT_MICROS_PER_SECOND, 1,
                         false, err);
}

/* Checks that `count + 1` offsets ascend, and unless `out` is NULL writes them less the first. */
#define DEFINE_OFFSETS(name, Type)                                                                 \
    KERNEL(name, (const char *in, size_t count, int32_t *restrict out, bool *ascend),              \
           (in, count, out, ascend)) {                                                             \
        int descends = 0;                                                                          \
        for (size_t i = 0; i < count; i++) descends |= LOAD(Type, in, i + 1) < LOAD(Type, in, i);  \
        *ascend = !descends;                                                                       \
        Type first = LOAD(Type, in, 0);                                                            \
        if (descends || !out) return;                                                              \
        for (size_t i = 0; i <= count; i++) out[i] = (int32_t)(LOAD(Type, in, i) - first);         \
    }
DEFINE_OFFSETS(narrow_offsets, int32_t)
DEFINE_OFFSETS(wide_offsets, int64_t)

static silt_status space_evenly(const silt_arrow_range *range, silt_array *result, size_t *start,
                                silt_error *err) {
    size_t width = range->column->width;
    if (width * range->count > INT32_MAX) return silt_array_too_large(err);
    if (__builtin_mul_overflow((size_t)range->array->offset + range->first, width, start) ||
        *start > INT64_MAX)
        return silt_arrow_invalid(range->column, "its offset is impossible", err);
    TRY_ALLOC(result->offsets = silt_block_alloc((range->count + 1) * sizeof(int32_t)));
    for (size_t i = 0; i <= range->count; i++) result->offsets[i] = (int32_t)(i * width);
    return SILT_OK;
}

silt_status silt_arrow_import_offsets(const silt_arrow_range *range, silt_array *result,
                                      size_t *start, silt_error *err) {
    const silt_arrow_column *column = range->column;
    if (column->layout == SILT_ARROW_FIXED_BYTES || column->layout == SILT_ARROW_FIXED_LIST)
        return space_evenly(range, result, start, err);
    size_t width = column->width;
    const char *items = silt_arrow_items(range, 1, width);
    int64_t first = silt_arrow_integer(items, width, 0),
            last = silt_arrow_integer(items, width, range->count);
    /* The array's last offset is all that tells how large the buffer behind it is. */
    int64_t end = silt_arrow_integer(items, width, (size_t)range->array->length - range->first);
    if (first < 0 || last > end)
        return silt_arrow_invalid(column, "its offsets are out of range", err);
    /* A list's child is imported from the first offset on, but bytes can stay where they are. */
    bool shared =
        width == 4 && (uintptr_t)items % 4 == 0 && (first == 0 || silt_type_is_bytes(result->type));
    *start = shared ? 0 : (size_t)first;
    TRY_ALLOC(result->offsets = shared ? borrow(range, result, SILT_BORROWS_OFFSETS, items)
                                       : silt_block_alloc((range->count + 1) * sizeof(int32_t)));
    bool ascend;
    (width == 4 ? narrow_offsets : wide_offsets)(items, range->count,
                                                 shared ? NULL : result->offsets, &ascend);
    if (!ascend) return silt_arrow_invalid(column, "its offsets do not ascend", err);
    return last - first > INT32_MAX ? silt_array_too_large(err) : SILT_OK;
}

static silt_status import_bytes(const silt_arrow_range *range, silt_array *result,
                                silt_error *err) {
    size_t start = 0;
    TRY(silt_arrow_import_offsets(range, result, &start, err));
    const char *bytes = range->array->buffers[range->array->n_buffers - 1];
    if (!bytes && result->offsets[range->count] > 0)
        return silt_arrow_invalid(range->column, "a buffer is missing", err);
    result->values = borrow(range, result, SILT_BORROWS_VALUES, bytes ? bytes + start : "");
    return SILT_OK;
}

typedef struct __attribute__((packed, may_alias)) byte_view {
    uint32_t size;
    union {
        char bytes[12];
        struct {
            uint32_t prefix, buffer, offset;
        };
    };
} byte_view;

static silt_status measure_views(const silt_arrow_range *range, const byte_view *views,
                                 silt_array *result, silt_error *err) {
    int32_t *offsets = result->offsets = silt_block_alloc((range->count + 1) * sizeof(int32_t));
    TRY_ALLOC(offsets);
    size_t total = 0, all_bits = 0;
    bool all_live = !result->validity && !range->live;
    offsets[0] = 0;
    for (size_t row = 0; row < range->count; row++) {
        size_t size = all_live || silt_arrow_is_live(range, result, row) ? views[row].size : 0;
        all_bits |= size;
        offsets[row + 1] = (int32_t)(total += size);
    }
    if (all_bits > INT32_MAX)
        return silt_arrow_invalid(range->column, "a view has a negative length", err);
    return total > range->reader->copy_limit ? silt_array_too_large(err) : SILT_OK;
}

static silt_status import_views(const silt_arrow_range *range, silt_array *result,
                                silt_error *err) {
    enum { SHORT_COPY = 48 }; /* A copy of fixed size needs no call, and the block is padded. */
    const byte_view *views = (const byte_view *)silt_arrow_items(range, 1, sizeof *views);
    TRY(measure_views(range, views, result, err));
    const int32_t *offsets = result->offsets;
    char *out = result->values = silt_block_alloc((size_t)offsets[range->count]);
    TRY_ALLOC(out);
    const void *const *buffers = range->array->buffers + 2;
    size_t buffer_count = (size_t)range->array->n_buffers - 3;
    const char *sizes = buffers[buffer_count];
    for (size_t row = 0, count = range->count; row < count; row++) {
        const byte_view *view = &views[row];
        size_t size = (size_t)(offsets[row + 1] - offsets[row]);
        if (size <= sizeof view->bytes) {
            memcpy(out + offsets[row], view->bytes, sizeof view->bytes);
            continue;
        }
        bool present = view->buffer < buffer_count && sizes && buffers[view->buffer];
        int64_t room = present ? MAX(LOAD(int64_t, sizes, view->buffer), 0) - view->offset : 0;
        if (room < (int64_t)size)
            return silt_arrow_invalid(range->column, "a view points outside its buffers", err);
        const char *bytes = (const char *)buffers[view->buffer] + view->offset;
        if (LOAD(uint32_t, bytes, 0) != view->prefix)
            return silt_arrow_invalid(range->column, "a view's prefix differs from its bytes", err);
        if (size <= SHORT_COPY && room >= SHORT_COPY)
            memcpy(out + offsets[row], bytes, SHORT_COPY);
        else
            memcpy(out + offsets[row], bytes, size);
    }
    return SILT_OK;
}

static silt_status check_text(const silt_arrow_range *range, const silt_array *result,
                              silt_error *err) {
    if (result->type->id != SILT_TYPE_STRING ||
        silt_strings_are_utf8(result->values, result->offsets, result->length))
        return SILT_OK;
    for (size_t row = 0; row < range->count; row++)
        if (silt_arrow_is_live(range, result, row) &&
            !silt_utf8_is_valid(silt_array_bytes(result, row)))
            return silt_fail_as(err, SILT_BAD_VALUE, "INVALID_UTF8_STRING",
                                "column '%s' has a string that is not UTF-8; decode it first, or "
                                "make the column binary",
                                range->column->name);
    return SILT_OK;
}

silt_status silt_arrow_import_atoms(const silt_arrow_range *range, silt_array *result,
                                    silt_error *err) {
    const silt_arrow_column *column = range->column;
    switch (column->layout) {
    case SILT_ARROW_BITS: return import_bits(range, result, err);
    case SILT_ARROW_PLAIN: return import_plain(range, result, err);
    case SILT_ARROW_DECIMAL: return import_decimals(range, result, err);
    case SILT_ARROW_TICKS: return import_ticks(range, result, err);
    case SILT_ARROW_UNSIGNED:
        TRY_ALLOC(allocate_values(result));
        widen_unsigned(silt_arrow_items(range, 1, column->width), column->width, range->count,
                       result->values);
        return SILT_OK;
    case SILT_ARROW_HALF_FLOAT:
        TRY_ALLOC(allocate_values(result));
        widen_half_floats(silt_arrow_items(range, 1, column->width), range->count, result->values);
        return SILT_OK;
    default:
        TRY((column->layout == SILT_ARROW_BYTE_VIEWS ? import_views : import_bytes)(range, result,
                                                                                    err));
        return check_text(range, result, err);
    }
}
