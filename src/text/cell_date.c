#include "text/cell_date.h"
#include "base/datetime.h"
#include "base/number_text.h"

#include <strings.h>

static bool skip(silt_bytes *rest, char byte) {
    if (rest->size == 0 || *rest->data != byte) return false;
    *rest = (silt_bytes){rest->data + 1, rest->size - 1};
    return true;
}

/* Takes up to `most` digits, and gives how many there were. */
static inline int take_digits(silt_bytes *rest, int most, int *value) {
    int count = 0;
    for (*value = 0; count < most && (size_t)count < rest->size; count++) {
        unsigned digit = (unsigned char)rest->data[count] - (unsigned)'0';
        if (digit > 9) break;
        *value = *value * 10 + (int)digit;
    }
    *rest = (silt_bytes){rest->data + count, rest->size - (size_t)count};
    return count;
}

/* An English month, whole or by its first three letters; 0 if there is none. */
static int take_month(silt_bytes *rest) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t size = 0;
    while (size < rest->size && (unsigned)((rest->data[size] | 0x20) - 'a') < 26) size++;
    for (int month = 0; size >= 3 && month < (int)COUNT_OF(names); month++) {
        if ((size > 3 && size != strlen(names[month])) ||
            strncasecmp(rest->data, names[month], size) != 0)
            continue;
        *rest = (silt_bytes){rest->data + size, rest->size - size};
        return month + 1;
    }
    return 0;
}

/* 25 Mar 2024, 25-Mar-2024 or March 25, 2024. Such a date is given as if its year came first. */
static bool scan_worded_date(silt_bytes *rest, silt_moment *out) {
    int *year = &out->numbers[0], *month = &out->numbers[1], *day = &out->numbers[2];
    out->year_is_first = true;
    if (take_digits(rest, 2, day)) {
        if (!(skip(rest, ' ') || skip(rest, '-')) || !(*month = take_month(rest))) return false;
    } else if (!(*month = take_month(rest)) || !skip(rest, ' ') || !take_digits(rest, 2, day)) {
        return false;
    }
    skip(rest, ',');
    return (skip(rest, ' ') || skip(rest, '-')) && take_digits(rest, 4, year) == 4;
}

static bool scan_date(silt_bytes *rest, silt_moment *out) {
    int first = take_digits(rest, 4, &out->numbers[0]);
    if (first == 0 || first == 3 || rest->size == 0) return false;
    char separator = *rest->data;
    out->year_is_first = first == 4;
    if (!(skip(rest, '-') || skip(rest, '/') || skip(rest, '.')) ||
        !take_digits(rest, 2, &out->numbers[1]) || !skip(rest, separator))
        return false;
    return out->year_is_first ? take_digits(rest, 2, &out->numbers[2]) > 0
                              : take_digits(rest, 4, &out->numbers[2]) == 4;
}

static bool scan_time(silt_bytes *rest, int64_t *micros_of_day) {
    int hour, minute, second = 0, micros = 0;
    if (!take_digits(rest, 2, &hour) || !skip(rest, ':') || take_digits(rest, 2, &minute) != 2 ||
        (skip(rest, ':') && take_digits(rest, 2, &second) != 2))
        return false;
    if (skip(rest, '.') || skip(rest, ',')) {
        int digits = take_digits(rest, 6, &micros);
        if (digits == 0) return false;
        for (; digits < 6; digits++) micros *= 10;
        while (skip(rest, '0')) continue;
    }
    skip(rest, ' ');
    silt_bytes half = {rest->data, MIN(rest->size, 2)};
    if (half.size == 2 && (silt_bytes_is_word(half, "am") || silt_bytes_is_word(half, "pm"))) {
        if (hour < 1 || hour > 12) return false;
        hour = hour % 12 + ((*half.data | 0x20) == 'p' ? 12 : 0);
        *rest = silt_bytes_trim((silt_bytes){rest->data + 2, rest->size - 2});
    }
    *micros_of_day = ((hour * 60 + minute) * 60 + second) * SILT_MICROS_PER_SECOND + micros;
    return hour < 24 && minute < 60 && second < 60;
}

/* `Z`, `+01`, `+0100` or `+01:00`: the usual zones, which need no look-up. */
static bool scan_offset(silt_bytes text, int64_t *micros) {
    int hours, minutes = 0, sign = skip(&text, '-') ? -1 : skip(&text, '+');
    if (sign == 0) return skip(&text, 'Z') && text.size == 0;
    if (take_digits(&text, 2, &hours) != 2) return false;
    if ((skip(&text, ':') || text.size > 0) && take_digits(&text, 2, &minutes) != 2) return false;
    if (text.size > 0 || hours > 18 || minutes > 59) return false;
    *micros = sign * (hours * SILT_MICROS_PER_HOUR + minutes * SILT_MICROS_PER_MINUTE);
    return true;
}

/* An abbreviation such as BST, CST or IST means different zones to different people. */
static bool is_clear_zone(silt_bytes name) {
    silt_bytes start = {name.data, MIN(name.size, 3)};
    return silt_bytes_is(start, "UTC") || silt_bytes_is(start, "GMT") || *name.data == '+' ||
           *name.data == '-' || memchr(name.data, '/', name.size);
}

bool silt_moment_scan(silt_bytes text, silt_moment *out) {
    *out = (silt_moment){0};
    silt_bytes whole = text;
    if (!scan_date(&text, out) && (text = whole, !scan_worded_date(&text, out))) return false;
    out->has_time = text.size > 0;
    if (!out->has_time) return true;
    if (!(skip(&text, 'T') || skip(&text, ' ')) || !scan_time(&text, &out->micros_of_day))
        return false;
    out->has_zone = text.size > 0;
    return !out->has_zone || scan_offset(text, &out->offset_micros) ||
           (is_clear_zone(text) && silt_zone_find(text, &out->zone, NULL) == SILT_OK);
}

bool silt_moment_days(const silt_moment *moment, silt_date_order order, int64_t *out) {
    const int *numbers = moment->numbers;
    silt_civil date = {numbers[0], numbers[1], numbers[2]};
    if (!moment->year_is_first) {
        if (order == SILT_YEAR_FIRST && numbers[0] != numbers[1]) return false;
        bool day_is_first = order == SILT_DAY_FIRST;
        date = (silt_civil){numbers[2], numbers[day_is_first], numbers[!day_is_first]};
    }
    if (!silt_civil_is_valid(date)) return false;
    *out = silt_days_from_civil(date);
    return true;
}
