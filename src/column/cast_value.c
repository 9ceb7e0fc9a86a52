/* What a cast does to one value. The typed loops in cast_numbers.c must agree with this. */
#include "column/cast_atomic.h"

#include "base/datetime.h"
#include "base/decimal.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "column/format.h"

#include <math.h>

typedef enum outcome { DONE, MALFORMED, OVERFLOW, CHANGED } outcome;

enum { MICROS_SCALE = 6 };

static outcome unless_overflow(bool fits) { return fits ? DONE : OVERFLOW; }

static bool store_integer(const silt_type *type, silt_int128 number, silt_value *out) {
    int64_t most = silt_integer_max(type);
    out->integer = (int64_t)number;
    return number >= -most - 1 && number <= most;
}

static bool parse_boolean(silt_bytes text, int64_t *out) {
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *out = i % 2;
        if (silt_bytes_is_word(text, words[i])) return true;
    }
    return false;
}

static outcome parse(const silt_type *type, silt_bytes whole, const silt_zone *zone,
                     silt_value *out) {
    silt_bytes text = silt_bytes_trim(whole);
    int32_t narrow = 0;
    float single = 0;
    bool valid = false;
    switch (type->id) {
    case SILT_TYPE_BOOLEAN: valid = parse_boolean(text, &out->integer); break;
    case SILT_TYPE_BYTE:
    case SILT_TYPE_SHORT:
    case SILT_TYPE_INTEGER:
    case SILT_TYPE_LONG:
        valid = silt_integer_parse(text, &out->integer) && store_integer(type, out->integer, out);
        break;
    case SILT_TYPE_FLOAT:
        valid = silt_float_parse(text, &single);
        out->real = single;
        break;
    case SILT_TYPE_DOUBLE: valid = silt_double_parse(text, &out->real); break;
    case SILT_TYPE_DECIMAL: {
        silt_decimal_parsed parsed =
            silt_decimal_parse(text, type->precision, type->scale, &out->decimal);
        if (parsed == SILT_DECIMAL_OVERFLOW) return OVERFLOW;
        valid = parsed != SILT_DECIMAL_MALFORMED;
        break;
    }
    case SILT_TYPE_DATE:
    case SILT_TYPE_YEAR_MONTH:
        valid =
            (type->id == SILT_TYPE_DATE ? silt_date_parse : silt_year_month_parse)(text, &narrow);
        out->integer = narrow;
        break;
    case SILT_TYPE_TIMESTAMP: valid = silt_timestamp_parse(text, zone, &out->integer); break;
    case SILT_TYPE_TIMESTAMP_NTZ: valid = silt_timestamp_ntz_parse(text, &out->integer); break;
    case SILT_TYPE_DAY_TIME: valid = silt_day_time_parse(text, &out->integer); break;
    default: valid = silt_type_is_bytes(type); out->bytes = whole;
    }
    return valid ? DONE : MALFORMED;
}

bool silt_value_parse(const silt_type *type, silt_bytes text, const silt_zone *zone,
                      silt_value *out) {
    *out = (silt_value){0};
    return parse(type, text, zone, out) == DONE;
}

static outcome from_real(const silt_cast_plan *plan, double real, silt_value *out) {
    const silt_type *to = plan->to;
    switch (to->id) {
    case SILT_TYPE_BOOLEAN: out->integer = real != 0; return DONE;
    case SILT_TYPE_FLOAT: out->real = (float)real; return DONE;
    case SILT_TYPE_DOUBLE: out->real = real; return DONE;
    case SILT_TYPE_DECIMAL:
        out->is_null = !isfinite(real); /* Spark raises no error for these. */
        return unless_overflow(out->is_null || silt_decimal_from_double(real, to->precision,
                                                                        to->scale, &out->decimal));
    case SILT_TYPE_TIMESTAMP:
        if (!isfinite(real)) return MALFORMED;
        real *= SILT_MICROS_PER_SECOND;
        break;
    default: break;
    }
    if (!(fabs(real) <= 0x1p63)) return OVERFLOW;
    /* Spark checks the range in doubles, where the largest long is 2^63. */
    bool saturates = real == 0x1p63 && plan->mode != SILT_CAST_EXACT;
    return unless_overflow(store_integer(to, (silt_int128)real - saturates, out));
}

static silt_int128 truncate_at(silt_decimal number, int scale) {
    return number.scale > scale ? number.unscaled / silt_powers_of_ten[number.scale - scale]
                                : number.unscaled;
}

/* From any exact number. A timestamp or a day-time interval is a number of seconds. */
static outcome from_number(const silt_cast_plan *plan, silt_decimal number, silt_value *out) {
    const silt_type *to = plan->to;
    bool from_timestamp = plan->from->id == SILT_TYPE_TIMESTAMP;
    int scale = MICROS_SCALE;
    switch (to->id) {
    case SILT_TYPE_BOOLEAN: out->integer = number.unscaled != 0; return DONE;
    case SILT_TYPE_FLOAT: out->real = silt_decimal_to_float(number); return DONE;
    case SILT_TYPE_DOUBLE:
        out->real = from_timestamp ? (double)number.unscaled / SILT_MICROS_PER_SECOND
                                   : silt_decimal_to_double(number);
        return DONE;
    case SILT_TYPE_DECIMAL:
        return unless_overflow(
            silt_decimal_rescale(number, to->precision, to->scale, &out->decimal));
    case SILT_TYPE_TIMESTAMP:
        number = (silt_decimal){truncate_at(number, scale), MIN(number.scale, scale)};
        break;
    case SILT_TYPE_DAY_TIME: break;
    case SILT_TYPE_YEAR_MONTH: scale = 0; break;
    default:
        return unless_overflow(store_integer(
            to,
            from_timestamp ? silt_floor_div((int64_t)number.unscaled, SILT_MICROS_PER_SECOND)
                           : truncate_at(number, 0),
            out));
    }
    silt_int128 units;
    return unless_overflow(
        silt_decimal_rescale(number, SILT_MAX_DECIMAL_PRECISION, scale, &units) &&
        store_integer(to, units, out));
}

/* Between two of date, timestamp and timestamp_ntz. */
static outcome from_datetime(const silt_cast_plan *plan, int64_t number, silt_value *out) {
    silt_type_id from = plan->from->id, to = plan->to->id;
    const silt_zone *zone =
        from == SILT_TYPE_TIMESTAMP || to == SILT_TYPE_TIMESTAMP ? plan->zone : NULL;
    if (from == SILT_TYPE_DATE)
        return unless_overflow(silt_date_to_timestamp(number, zone, &out->integer));
    if (to == SILT_TYPE_TIMESTAMP)
        return unless_overflow(silt_zone_to_utc(zone, number, &out->integer));
    if (to == SILT_TYPE_TIMESTAMP_NTZ)
        return unless_overflow(silt_zone_to_local(zone, number, &out->integer));
    out->integer = silt_timestamp_to_date(number, zone);
    return DONE;
}

static outcome convert(const silt_cast_plan *plan, const silt_value *value, silt_value *out) {
    const silt_type *from = plan->from;
    *out = (silt_value){0};
    if (from->id == plan->to->id && from->id != SILT_TYPE_DECIMAL) {
        *out = *value;
        return DONE;
    }
    switch (from->id) {
    case SILT_TYPE_STRING: return parse(plan->to, value->bytes, plan->zone, out);
    case SILT_TYPE_BINARY: /* Spark lets any bytes through, but no Arrow reader would. */
        *out = *value;
        return silt_utf8_is_valid(value->bytes) ? DONE : MALFORMED;
    case SILT_TYPE_FLOAT:
    case SILT_TYPE_DOUBLE: return from_real(plan, value->real, out);
    case SILT_TYPE_DECIMAL:
        return from_number(plan, (silt_decimal){value->decimal, from->scale}, out);
    case SILT_TYPE_DATE:
    case SILT_TYPE_TIMESTAMP:
    case SILT_TYPE_TIMESTAMP_NTZ:
        if (!silt_type_is_numeric(plan->to)) return from_datetime(plan, value->integer, out);
        /* fall through */
    case SILT_TYPE_DAY_TIME:
        return from_number(plan, (silt_decimal){value->integer, MICROS_SCALE}, out);
    default: return from_number(plan, (silt_decimal){value->integer, 0}, out);
    }
}

/* A value is kept if casting it back gives it again. */
static bool is_kept(const silt_cast_plan *plan, const silt_value *value, const silt_value *result) {
    silt_cast_plan inverse = {plan->to, plan->from, plan->mode, plan->zone};
    silt_value back;
    return !result->is_null && convert(&inverse, result, &back) == DONE && !back.is_null &&
           silt_value_compare(plan->from, value, &back) == 0;
}

static silt_status fail(const silt_cast_plan *plan, const silt_value *value, outcome fault,
                        silt_error *err) {
    const char *class_name = "CAST_INVALID_INPUT", *reason = "is malformed";
    const char *fix = plan->mode == SILT_CAST_ANSI
                          ? "correct it, or use try_cast to get NULL instead"
                          : "correct it, or use a column of another type";
    if (fault == CHANGED) {
        class_name = "SILT_CAST_CHANGES_VALUE";
        reason = "would change";
        fix = "cast the data first if that is what you want";
    } else if (fault == OVERFLOW) {
        class_name = plan->to->id == SILT_TYPE_DECIMAL
                         ? "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
                         : "CAST_OVERFLOW";
        reason = "is out of range";
    }
    return silt_fail_as(err, SILT_BAD_VALUE, class_name,
                        "the %s value %s cannot be cast to %s because it %s; %s",
                        silt_type_name(plan->from).text, silt_value_name(plan->from, value).text,
                        silt_type_name(plan->to).text, reason, fix);
}

silt_status silt_cast_value(const silt_cast_plan *plan, const silt_value *value, silt_value *out,
                            silt_error *err) {
    outcome result = convert(plan, value, out);
    if (result == DONE && plan->mode == SILT_CAST_EXACT && !is_kept(plan, value, out))
        result = CHANGED;
    if (result == DONE) return SILT_OK;
    if (plan->mode != SILT_CAST_TRY) return fail(plan, value, result, err);
    out->is_null = true;
    return SILT_OK;
}
