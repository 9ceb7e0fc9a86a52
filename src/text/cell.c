#include "text/cell.h"
#include "base/base64.h"
#include "base/datetime.h"
#include "base/decimal.h"
#include "base/limits.h"
#include "base/number_text.h"
#include "column/cast.h"
#include "text/cell_date.h"

#include <math.h>
#include <stdio.h>

/* The facts of silt_evidence. Once one is known it stays, so evidence merges by union. */
enum {
    NO_BOOLEAN = 1 << 0,
    NO_LONG = 1 << 1,
    NO_DOUBLE = 1 << 2,
    NO_DECIMAL = 1 << 3,
    NO_DATE = 1 << 4,
    NO_TIMESTAMP = 1 << 5,
    NO_DAY_FIRST = 1 << 6,
    NO_MONTH_FIRST = 1 << 7,
    HAS_UNORDERED_DATE = 1 << 8,
    HAS_DIGITS = 1 << 9,
    HAS_FRACTION = 1 << 10, /* Or an exponent, NaN or an infinity. */
    HAS_POINT = 1 << 11,
    HAS_COMMA = 1 << 12,
    HAS_CLEAR_MARK = 1 << 13, /* A point or comma that cannot mark thousands. */

    NO_NUMBER = NO_LONG | NO_DOUBLE | NO_DECIMAL,
    NO_MOMENT = NO_DATE | NO_TIMESTAMP,
    NO_TYPE = NO_BOOLEAN | NO_NUMBER | NO_MOMENT
};

enum { DOUBLE_DIGITS = 15, LONG_DIGITS = 18, LONGEST_NUMBER = 400 };

typedef struct number {
    int whole_digits, scale;
    char mark;
    bool has_exponent;
} number;

static const char *skip_digits(const char *next, const char *end) {
    while (next < end && (unsigned char)(*next - '0') <= 9) next++;
    return next;
}

/* A number as programs print it: no plus, and no zero in front. */
static bool scan_number(silt_bytes text, bool allows_comma, number *out) {
    const char *end = text.data + text.size, *first = text.data + (*text.data == '-');
    const char *next = skip_digits(first, end);
    if (text.size > LONGEST_NUMBER || (next - first > 1 && *first == '0')) return false;
    *out = (number){.whole_digits = (int)(next - first)};
    if (next < end && (*next == '.' || (*next == ',' && allows_comma))) {
        out->mark = *next++;
        out->scale = (int)(skip_digits(next, end) - next);
        if (out->scale == 0) return false;
        next += out->scale;
    }
    if (next == first) return false;
    if (end - next > 1 && (*next | 0x20) == 'e') {
        next += 1 + (next[1] == '-' || next[1] == '+');
        out->has_exponent = true;
        if (next == end) return false;
        next = skip_digits(next, end);
    }
    return next == end;
}

/* `text` with a point for its comma, in `room`. */
static silt_bytes with_point(silt_bytes text, char room[LONGEST_NUMBER]) {
    const char *comma = text.size <= LONGEST_NUMBER ? memchr(text.data, ',', text.size) : NULL;
    if (!comma) return text;
    memcpy(room, text.data, text.size);
    room[comma - text.data] = '.';
    return (silt_bytes){room, text.size};
}

/* The digits before any exponent, without the zeros at either end. */
static silt_bytes significant_digits(silt_bytes text, char room[LONGEST_NUMBER]) {
    size_t count = 0;
    for (size_t i = 0; i < text.size && (text.data[i] | 0x20) != 'e'; i++)
        if (text.data[i] > '0' || (text.data[i] == '0' && count > 0)) room[count++] = text.data[i];
    while (count > 0 && room[count - 1] == '0') count--;
    return (silt_bytes){room, count};
}

static bool double_keeps(silt_bytes text, const number *shape) {
    if (shape->whole_digits + shape->scale <= DOUBLE_DIGITS && !shape->has_exponent) return true;
    char written[LONGEST_NUMBER], kept[LONGEST_NUMBER], shortest[SILT_REAL_TEXT_SIZE];
    double value;
    if (!silt_double_parse(with_point(text, written), &value) || isinf(value)) return false;
    silt_bytes printed = {shortest, silt_double_format(value, shortest)};
    return silt_bytes_equal(significant_digits(text, written), significant_digits(printed, kept));
}

static bool is_not_finite(silt_bytes text) {
    static const char *const words[] = {"NaN", "nan", "Infinity", "-Infinity", "inf", "-inf"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (silt_bytes_is(text, words[i])) return true;
    return false;
}

static bool is_boolean(silt_bytes text) {
    return silt_bytes_is_word(text, "true") || silt_bytes_is_word(text, "false");
}

static void note_unclear(silt_evidence *evidence, silt_bytes text) {
    if (!evidence->unclear[0])
        snprintf(evidence->unclear, sizeof evidence->unclear - 1, "%.*s", BYTES_ARGS(text));
}

static unsigned number_facts(silt_evidence *evidence, silt_bytes text, bool allows_comma) {
    number shape;
    if (!scan_number(text, allows_comma, &shape))
        return is_not_finite(text) ? NO_LONG | NO_DECIMAL | HAS_FRACTION : NO_NUMBER;
    unsigned facts = HAS_DIGITS | (double_keeps(text, &shape) ? 0 : NO_DOUBLE);
    int64_t value;
    if (shape.mark || shape.has_exponent)
        facts |= NO_LONG | HAS_FRACTION;
    else if (shape.whole_digits > LONG_DIGITS && !silt_integer_parse(text, &value))
        facts |= NO_LONG;
    if (shape.has_exponent) facts |= NO_DECIMAL;
    if (shape.mark) {
        facts |= shape.mark == ',' ? HAS_COMMA : HAS_POINT;
        bool may_group = shape.scale == 3 && shape.whole_digits >= 1 && shape.whole_digits <= 3 &&
                         text.data[*text.data == '-'] != '0';
        if (may_group)
            note_unclear(evidence, text);
        else
            facts |= HAS_CLEAR_MARK;
    }
    evidence->whole_digits = MAX(evidence->whole_digits, shape.whole_digits);
    evidence->scale = MAX(evidence->scale, shape.scale);
    return facts;
}

static unsigned moment_facts(silt_evidence *evidence, silt_bytes text, bool needs_year_first) {
    silt_moment moment;
    int64_t days;
    if (!silt_moment_scan(text, &moment) || (needs_year_first && !moment.year_is_first))
        return NO_MOMENT;
    unsigned facts = moment.has_time ? NO_DATE : 0;
    if (silt_moment_days(&moment, SILT_YEAR_FIRST, &days)) return facts;
    if (!silt_moment_days(&moment, SILT_DAY_FIRST, &days)) facts |= NO_DAY_FIRST;
    if (!silt_moment_days(&moment, SILT_MONTH_FIRST, &days)) facts |= NO_MONTH_FIRST;
    note_unclear(evidence, text);
    return facts | HAS_UNORDERED_DATE;
}

static bool looks_like_number(silt_bytes text) {
    bool has_digit = false;
    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned)((text.data[i] | 0x20) - 'a') < 26) return false;
        has_digit |= (unsigned)(text.data[i] - '0') <= 9;
    }
    return has_digit;
}

void silt_evidence_add(silt_evidence *evidence, silt_bytes text, bool allows_comma) {
    unsigned facts = evidence->facts;
    if (text.size == 0 || (facts & NO_TYPE) == NO_TYPE) return;
    if (!(facts & NO_BOOLEAN) && !is_boolean(text)) facts |= NO_BOOLEAN;
    if (~facts & NO_NUMBER) facts |= number_facts(evidence, text, allows_comma);
    if (~facts & NO_MOMENT) facts |= moment_facts(evidence, text, false);
    if ((facts & NO_TYPE) == NO_TYPE && (evidence->facts || looks_like_number(text)))
        snprintf(evidence->culprit, sizeof evidence->culprit, "%.*s",
                 BYTES_ARGS(silt_utf8_prefix(text, sizeof evidence->culprit - 1)));
    evidence->facts = facts;
}

void silt_evidence_add_string(silt_evidence *evidence, silt_bytes text) {
    evidence->facts |= NO_BOOLEAN | NO_LONG | NO_DECIMAL;
    if (!(evidence->facts & NO_DOUBLE))
        evidence->facts |= is_not_finite(text) ? HAS_FRACTION : NO_DOUBLE;
    if (~evidence->facts & NO_MOMENT) evidence->facts |= moment_facts(evidence, text, true);
}

void silt_evidence_merge(silt_evidence *total, const silt_evidence *part) {
    if ((total->facts & NO_TYPE) != NO_TYPE)
        memcpy(total->culprit, part->culprit, sizeof total->culprit);
    total->facts |= part->facts;
    total->whole_digits = MAX(total->whole_digits, part->whole_digits);
    total->scale = MAX(total->scale, part->scale);
    note_unclear(total, silt_bytes_of(part->unclear));
}

static bool has_all(unsigned facts, unsigned wanted) { return (facts & wanted) == wanted; }

const silt_type *silt_evidence_type(const silt_evidence *evidence) {
    unsigned facts = evidence->facts ? evidence->facts : NO_TYPE;
    if (!(facts & HAS_DIGITS) || has_all(facts, HAS_POINT | HAS_COMMA)) facts |= NO_NUMBER;
    if (has_all(facts, NO_DAY_FIRST | NO_MONTH_FIRST)) facts |= NO_MOMENT;
    if (!(facts & NO_BOOLEAN)) return silt_type_of(SILT_TYPE_BOOLEAN);
    if (!(facts & NO_LONG)) return silt_type_of(SILT_TYPE_LONG);
    if (!(facts & NO_DOUBLE) && facts & HAS_FRACTION) return silt_type_of(SILT_TYPE_DOUBLE);
    if (!(facts & NO_DECIMAL) &&
        evidence->whole_digits + evidence->scale <= SILT_MAX_DECIMAL_PRECISION)
        return silt_decimal_type(SILT_MAX_DECIMAL_PRECISION, evidence->scale);
    if (!(facts & NO_DATE)) return silt_type_of(SILT_TYPE_DATE);
    return silt_type_of(facts & NO_TIMESTAMP ? SILT_TYPE_STRING : SILT_TYPE_TIMESTAMP);
}

bool silt_evidence_may_become_number(const silt_evidence *evidence) {
    return evidence->facts && !(evidence->facts & NO_DOUBLE) &&
           silt_evidence_type(evidence)->id == SILT_TYPE_STRING;
}

char silt_evidence_decimal_mark(const silt_evidence *evidence) {
    if (!silt_type_is_numeric(silt_evidence_type(evidence))) return 0;
    return (char)(evidence->facts & HAS_COMMA ? ',' : evidence->facts & HAS_POINT ? '.' : 0);
}

bool silt_evidence_may_group_thousands(const silt_evidence *evidence) {
    return evidence->facts & (HAS_POINT | HAS_COMMA) && !(evidence->facts & HAS_CLEAR_MARK);
}

bool silt_evidence_date_order(const silt_evidence *evidence, silt_date_order *out) {
    unsigned facts = evidence->facts;
    *out = facts & NO_MONTH_FIRST ? SILT_DAY_FIRST
           : facts & NO_DAY_FIRST ? SILT_MONTH_FIRST
                                  : SILT_YEAR_FIRST;
    return *out != SILT_YEAR_FIRST || !(facts & HAS_UNORDERED_DATE);
}

static bool fits_guess(const silt_type *type, silt_bytes text, const silt_spelling *spelling) {
    number shape;
    if (!scan_number(text, spelling->allows_comma, &shape))
        return type->id == SILT_TYPE_DOUBLE && is_not_finite(text);
    if (type->id == SILT_TYPE_LONG) return !shape.mark && !shape.has_exponent;
    if (shape.mark == '.' && !spelling->allows_point) return false;
    if (type->id == SILT_TYPE_DOUBLE) return double_keeps(text, &shape);
    return !shape.has_exponent && shape.scale <= type->scale;
}

static bool read_number(const silt_type *type, silt_bytes text, const silt_spelling *spelling,
                        silt_value *out) {
    char room[LONGEST_NUMBER];
    if (spelling->is_guess && !fits_guess(type, text, spelling)) return false;
    if (spelling->allows_comma) text = with_point(text, room);
    if (type->id == SILT_TYPE_DECIMAL)
        return silt_decimal_parse(text, type->precision, type->scale, &out->decimal) ==
               SILT_DECIMAL_EXACT;
    if (silt_type_is_floating(type))
        return silt_value_parse(type, text, NULL, out) &&
               (isfinite(out->real) || is_not_finite(text));
    silt_int128 whole; /* Programs that hold integers as floats write 3.0. */
    if (silt_integer_parse(text, &out->integer))
        whole = out->integer;
    else if (silt_decimal_parse(text, SILT_MAX_DECIMAL_PRECISION, 0, &whole) != SILT_DECIMAL_EXACT)
        return false;
    silt_int128 limit = (silt_int128)1 << (8 * silt_type_width(type) - 1);
    out->integer = (int64_t)whole;
    return whole >= -limit && whole < limit;
}

static bool read_moment(const silt_type *type, silt_bytes text, const silt_spelling *spelling,
                        silt_value *out) {
    silt_moment moment;
    int64_t days;
    /* The cast reads a year with a sign or more digits, as silt writes it. */
    if (!silt_moment_scan(text, &moment))
        return !spelling->is_guess && strchr("+-", *text.data) &&
               silt_value_parse(type, text, spelling->zone, out);
    if (!silt_moment_days(&moment, spelling->date_order, &days)) return false;
    if (type->id == SILT_TYPE_DATE) {
        out->integer = days;
        return spelling->is_guess ? !moment.has_time : moment.micros_of_day == 0;
    }
    if (type->id == SILT_TYPE_TIMESTAMP_NTZ)
        return !moment.zone && !moment.offset_micros &&
               silt_timestamp_make(days, moment.micros_of_day, NULL, &out->integer);
    const silt_zone *zone = moment.has_zone ? moment.zone : spelling->zone;
    return silt_timestamp_make(days, moment.micros_of_day - moment.offset_micros, zone,
                               &out->integer);
}

bool silt_cell_read(const silt_type *type, silt_bytes text, const silt_spelling *spelling,
                    silt_buffer *scratch, silt_value *out) {
    *out = (silt_value){.is_null = text.size == 0 && type->id != SILT_TYPE_BINARY};
    if (out->is_null) return true;
    if (silt_type_is_numeric(type)) return read_number(type, text, spelling, out);
    if (silt_type_is_datetime(type)) return read_moment(type, text, spelling, out);
    if (type->id != SILT_TYPE_BINARY)
        return type->id == SILT_TYPE_BOOLEAN && (!spelling->is_guess || is_boolean(text)) &&
               silt_value_parse(type, text, NULL, out);
    scratch->size = 0;
    bool is_base64 = silt_base64_read(scratch, text);
    out->bytes = silt_buffer_bytes(scratch);
    return is_base64;
}
