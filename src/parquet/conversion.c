#include "parquet/conversion.h"

#include "base/cpu.h"
#include "base/decimal.h"
#include "column/rebase.h"
#include "parquet/expand.h"

enum { STRIDE = 1024, JULIAN_DAY_OF_1970 = 2440588 };
static const int64_t micros_per_day = INT64_C(86400000000);

static bool has_integer_carrier(const silt_parquet_element *element) {
    return element->physical == SILT_PHYSICAL_INT32 || element->physical == SILT_PHYSICAL_INT64;
}

static bool is_plain_integer(const silt_parquet_element *element) {
    return has_integer_carrier(element) &&
           (element->logical == SILT_LOGICAL_NONE || element->logical == SILT_LOGICAL_INTEGER);
}

/* Stored integers times `multiplier` must lie from `-highest - 1` to `highest`. */
static bool plan_integers(silt_conversion *c, int64_t highest, int64_t multiplier) {
    bool is_same = c->width == c->stored_width && multiplier == 1 && !c->element->is_unsigned &&
                   !c->is_nanos && c->type->id != SILT_TYPE_DOUBLE;
    c->kind = is_same ? SILT_CONVERT_COPY : SILT_CONVERT_NARROW;
    c->multiplier = multiplier;
    c->highest = highest / multiplier;
    /* Unsigned values past the signed range load as negative ones. */
    c->lowest = c->element->is_unsigned ? 0 : (-highest - 1) / multiplier;
    return true;
}

static bool plan_decimal(silt_conversion *c) {
    const silt_parquet_element *element = c->element;
    bool is_decimal =
        element->logical == SILT_LOGICAL_DECIMAL &&
        (has_integer_carrier(element) || element->physical >= SILT_PHYSICAL_BYTE_ARRAY);
    int32_t scale = is_decimal ? element->scale : 0;
    if ((!is_decimal && !is_plain_integer(element)) || scale < 0 || scale > c->type->scale)
        return false;
    if (element->physical == SILT_PHYSICAL_BYTE_ARRAY) c->stored_width = 16;
    bool is_wide = c->stored_width > 8 || (c->stored_width == 8 && element->is_unsigned);
    c->kind = is_wide ? SILT_CONVERT_WIDE : SILT_CONVERT_NARROW;
    c->multiplier = silt_powers_of_ten[c->type->scale - scale];
    c->highest = silt_powers_of_ten[c->type->precision - (c->type->scale - scale)] - 1;
    c->lowest = -c->highest;
    return true;
}

static bool plan_timestamp(silt_conversion *c) {
    const silt_parquet_element *element = c->element;
    if (element->physical == SILT_PHYSICAL_INT96) {
        c->kind = SILT_CONVERT_INT96;
        return true;
    }
    if (element->logical == SILT_LOGICAL_DATE)
        return element->physical == SILT_PHYSICAL_INT32 && c->type->id == SILT_TYPE_TIMESTAMP_NTZ &&
               plan_integers(c, INT64_MAX, micros_per_day);
    if (element->logical != SILT_LOGICAL_TIMESTAMP || element->physical != SILT_PHYSICAL_INT64 ||
        element->unit < SILT_UNIT_MILLIS || element->unit > SILT_UNIT_NANOS)
        return false;
    c->is_nanos = element->unit == SILT_UNIT_NANOS;
    return plan_integers(c, INT64_MAX, element->unit == SILT_UNIT_MILLIS ? 1000 : 1);
}

static bool plan_kind(silt_conversion *c) {
    const silt_parquet_element *element = c->element;
    int32_t physical = element->physical;
    switch (c->type->id) {
    case SILT_TYPE_BOOLEAN: c->width = 1; return physical == SILT_PHYSICAL_BOOLEAN;
    case SILT_TYPE_BYTE:
    case SILT_TYPE_SHORT:
    case SILT_TYPE_INTEGER:
    case SILT_TYPE_LONG:
        return is_plain_integer(element) && plan_integers(c, INT64_MAX >> (64 - 8 * c->width), 1);
    case SILT_TYPE_FLOAT: return physical == SILT_PHYSICAL_FLOAT;
    case SILT_TYPE_DOUBLE:
        if (physical == SILT_PHYSICAL_INT32)
            return is_plain_integer(element) && plan_integers(c, INT64_MAX, 1);
        if (physical == SILT_PHYSICAL_FLOAT) c->kind = SILT_CONVERT_FLOAT;
        return physical == SILT_PHYSICAL_FLOAT || physical == SILT_PHYSICAL_DOUBLE;
    case SILT_TYPE_DECIMAL: return plan_decimal(c);
    case SILT_TYPE_DATE:
        return physical == SILT_PHYSICAL_INT32 &&
               (element->logical == SILT_LOGICAL_DATE || element->logical == SILT_LOGICAL_NONE);
    case SILT_TYPE_TIMESTAMP:
    case SILT_TYPE_TIMESTAMP_NTZ: return plan_timestamp(c);
    case SILT_TYPE_STRING:
    case SILT_TYPE_BINARY:
        c->kind = SILT_CONVERT_BYTES;
        return physical >= SILT_PHYSICAL_BYTE_ARRAY && element->logical != SILT_LOGICAL_DECIMAL;
    default: return false;
    }
}

/* Spark compares its versions as text. */
static bool uses_hybrid_calendar(const silt_parquet_file *file, bool is_int96) {
    silt_bytes version = silt_parquet_property(file, "org.apache.spark.version");
    const char *flag =
        is_int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime";
    return version.data &&
           (silt_bytes_compare(version, silt_bytes_of(is_int96 ? "3.1.0" : "3.0.0")) < 0 ||
            silt_parquet_property(file, flag).data);
}

static silt_status plan_calendar(silt_conversion *c, silt_error *err) {
    bool is_date = c->element->physical == SILT_PHYSICAL_INT32;
    /* Timestamps without a zone came after the hybrid calendar went. */
    if (!is_date && c->type->id == SILT_TYPE_TIMESTAMP_NTZ) return SILT_OK;
    c->rebases = uses_hybrid_calendar(c->file, c->kind == SILT_CONVERT_INT96);
    if (!c->rebases || is_date) return SILT_OK;
    silt_bytes zone = silt_parquet_property(c->file, "org.apache.spark.timeZone");
    silt_status status = zone.data ? silt_zone_find(zone, &c->zone, err) : SILT_OK;
    if (status != SILT_OK) silt_error_prefix(err, "in '%s': ", c->file->path);
    return status;
}

silt_status silt_conversion_plan(const silt_parquet_file *file, const silt_parquet_element *element,
                                 const silt_type *type, silt_conversion *out, silt_error *err) {
    *out = (silt_conversion){.file = file,
                             .element = element,
                             .type = type,
                             .stored_width = silt_parquet_stored_width(element),
                             .width = silt_type_width(type),
                             .multiplier = 1};
    if (!plan_kind(out))
        out->type = NULL;
    else if (silt_type_is_datetime(type))
        return plan_calendar(out, err);
    return SILT_OK;
}

#define LOAD(T, stored, index)                                                                     \
    __extension__({                                                                                \
        T loaded_;                                                                                 \
        memcpy(&loaded_, (stored) + (index) * sizeof(T), sizeof(T));                               \
        loaded_;                                                                                   \
    })

ALWAYS_INLINE void load_narrow(const silt_conversion *c, const char *restrict stored, size_t count,
                               int64_t *restrict out) {
    size_t width = c->stored_width;
    if (c->element->physical == SILT_PHYSICAL_FIXED_BYTES) {
        for (size_t i = 0; i < count; i++)
            out[i] = (int64_t)__builtin_bswap64(LOAD(uint64_t, stored + i * width, 0)) >>
                     (64 - 8 * width);
    } else if (width == 8) {
        memcpy(out, stored, count * 8);
    } else if (c->element->is_unsigned) {
        for (size_t i = 0; i < count; i++) out[i] = LOAD(uint32_t, stored, i);
    } else if (c->rebases) {
        int32_t days[STRIDE];
        memcpy(days, stored, count * 4);
        silt_rebase_dates(days, count);
        for (size_t i = 0; i < count; i++) out[i] = days[i];
    } else {
        for (size_t i = 0; i < count; i++) out[i] = LOAD(int32_t, stored, i);
    }
}

#define STORE_EACH(T, expression)                                                                  \
    for (size_t i = 0; i < count; i++) ((T *)out)[i] = (T)(expression)

ALWAYS_INLINE void store_narrow(const silt_conversion *c, const int64_t *restrict values,
                                size_t count, void *restrict out) {
    silt_int128 multiplier = c->multiplier;
    if (c->type->id == SILT_TYPE_DOUBLE) {
        STORE_EACH(double, values[i]);
    } else if (c->width == 16 && multiplier == 1) {
        for (size_t i = 0; i < count; i++) { /* In halves, which vectorise. */
            ((int64_t *)out)[2 * i] = values[i];
            ((int64_t *)out)[2 * i + 1] = values[i] >> 63;
        }
    } else if (c->width == 16) {
        STORE_EACH(silt_int128, values[i] * multiplier);
    } else if (c->is_nanos) {
        STORE_EACH(int64_t, values[i] / 1000 - (values[i] % 1000 < 0));
    } else if (c->width == 8) {
        STORE_EACH(int64_t, values[i] * (int64_t)multiplier);
    } else if (c->width == 4) {
        STORE_EACH(int32_t, values[i]);
    } else if (c->width == 2) {
        STORE_EACH(int16_t, values[i]);
    } else {
        STORE_EACH(int8_t, values[i]);
    }
}

KERNEL(convert_narrow,
       (const silt_conversion *c, const char *stored, size_t count, char *out, bool *fits),
       (c, stored, count, out, fits)) {
    int64_t lowest = (int64_t)MAX(c->lowest, INT64_MIN),
            highest = (int64_t)MIN(c->highest, INT64_MAX);
    int64_t values[STRIDE];
    for (size_t first = 0; first < count; first += STRIDE) {
        size_t piece = MIN(count - first, STRIDE);
        int64_t outside = 0;
        load_narrow(c, stored + first * c->stored_width, piece, values);
        for (size_t i = 0; i < piece; i++) outside |= (values[i] < lowest) | (values[i] > highest);
        if (outside) {
            *fits = false;
            return;
        }
        store_narrow(c, values, piece, out + first * c->width);
    }
}

static inline silt_int128 load_big_endian(const char *stored) {
    return (silt_int128)((silt_uint128)__builtin_bswap64(LOAD(uint64_t, stored, 0)) << 64 |
                         __builtin_bswap64(LOAD(uint64_t, stored, 1)));
}

static bool convert_wide(const silt_conversion *c, const char *stored, size_t count,
                         silt_int128 *out) {
    size_t width = c->stored_width;
    bool fits = true;
    if (width == 8) {
        for (size_t i = 0; i < count; i++) out[i] = LOAD(uint64_t, stored, i);
    } else if (width <= 16) {
        for (size_t i = 0; i < count; i++)
            out[i] = load_big_endian(stored + i * width) >> (128 - 8 * width);
    } else {
        for (size_t i = 0; i < count; i++) {
            uint8_t trimmed[16] = {0};
            fits &= silt_decimal_bytes_widen((silt_bytes){stored + i * width, width}, trimmed);
            out[i] = load_big_endian((const char *)trimmed);
        }
    }
    for (size_t i = 0; i < count; i++) fits &= (out[i] >= c->lowest) & (out[i] <= c->highest);
    if (fits && c->multiplier != 1)
        for (size_t i = 0; i < count; i++) out[i] *= c->multiplier;
    return fits;
}

/* Spark's sum wraps around when it writes the latest timestamps, and so must this to recover them.
 */
static void convert_int96(const char *stored, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++, stored += 12) {
        int64_t days = (int64_t)LOAD(int32_t, stored, 2) - JULIAN_DAY_OF_1970;
        int64_t micros = LOAD(int64_t, stored, 0) / 1000;
        out[i] = (int64_t)((uint64_t)days * (uint64_t)micros_per_day + (uint64_t)micros);
    }
}

KERNEL(convert_floats, (const char *restrict stored, size_t count, double *restrict out),
       (stored, count, out)) {
    for (size_t i = 0; i < count; i++) out[i] = LOAD(float, stored, i);
}

static silt_status check_whole_micros(const silt_conversion *c, const char *stored, size_t count,
                                      silt_error *err) {
    for (size_t i = 0; i < count; i++)
        if (LOAD(int64_t, stored, i) % 1000 != 0)
            return silt_fail(err, SILT_BAD_VALUE,
                             "column `%s` of '%s' holds the nanosecond timestamp %" PRId64
                             ", and Delta keeps only microseconds; to drop the rest, set "
                             "truncate_timestamps (--truncate-timestamps)",
                             c->element->name, c->file->path, LOAD(int64_t, stored, i));
    return SILT_OK;
}

silt_status silt_conversion_apply(const silt_conversion *c, const char *stored, size_t count,
                                  void *out, silt_error *err) {
    bool fits = true;
    if (c->is_nanos && !c->file->truncates_timestamps)
        TRY(check_whole_micros(c, stored, count, err));
    switch (c->kind) {
    case SILT_CONVERT_COPY:
        if (out != stored) memcpy(out, stored, count * c->width);
        break;
    case SILT_CONVERT_NARROW: convert_narrow(c, stored, count, out, &fits); break;
    case SILT_CONVERT_WIDE: fits = convert_wide(c, stored, count, out); break;
    case SILT_CONVERT_FLOAT: convert_floats(stored, count, out); break;
    case SILT_CONVERT_INT96: convert_int96(stored, count, out); break;
    case SILT_CONVERT_BYTES: break;
    }
    if (!fits)
        return silt_fail(err, SILT_BAD_VALUE,
                         "column `%s` of '%s' holds a value that does not fit %s; widen the "
                         "column's type, or rewrite the file",
                         c->element->name, c->file->path, silt_type_name(c->type).text);
    if (c->rebases && c->type->id == SILT_TYPE_DATE) silt_rebase_dates(out, count);
    if (c->rebases && c->type->id == SILT_TYPE_TIMESTAMP)
        silt_rebase_timestamps(out, count, c->zone);
    return SILT_OK;
}
