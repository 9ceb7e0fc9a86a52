/* Timestamps to and from text by a pattern such as 'yyyy-MM-dd HH:mm'. */
#include "expr/clock.h"

#include "base/decimal.h"
#include "expr/characters.h"

#include <ctype.h>
#include <strings.h>

static const char *const month_names[] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday"};
static const char *const half_day_names[] = {"AM", "PM"};

/* A run of one pattern letter, or else one byte that stands for itself. */
typedef struct piece {
    char letter;
    int count; /* 0 for a plain byte. */
} piece;

typedef struct pattern {
    silt_bytes text;
    size_t at;
    bool in_quotes;
} pattern;

static bool next_piece(pattern *p, piece *out) {
    while (p->at < p->text.size) {
        *out = (piece){p->text.data[p->at++], 0};
        bool doubled = p->at < p->text.size && p->text.data[p->at] == out->letter;
        if (out->letter == '\'' && !doubled) {
            p->in_quotes = !p->in_quotes;
            continue;
        }
        p->at += out->letter == '\'';
        bool is_special = ((out->letter | 0x20) >= 'a' && (out->letter | 0x20) <= 'z') ||
                          (out->letter && strchr("[]{}#", out->letter));
        if (p->in_quotes || !is_special) return true;
        for (out->count = 1; p->at < p->text.size && p->text.data[p->at] == out->letter; p->at++)
            out->count++;
        return true;
    }
    return false;
}

static silt_status check_pattern(silt_bytes text, bool for_parsing, silt_error *err) {
    /* Each letter, and how often it may be repeated. */
    const char *limits =
        for_parsing ? "y4M4d2H2h2m2s2S9a1X3x3Z3" : "y6M4d2H2h2m2s2S9a1X3x3Z3L2D3E4Q2q2k2K2";
    pattern p = {text};
    bool valid = true;
    for (piece next; valid && next_piece(&p, &next);) {
        const char *limit = next.count ? strchr(limits, next.letter) : NULL;
        valid = !next.count || (limit && next.count <= limit[1] - '0');
    }
    if (valid && !p.in_quotes) return SILT_OK;
    return silt_fail_as(err, SILT_UNSUPPORTED, "INVALID_DATETIME_PATTERN",
                        "silt cannot %s by the pattern '%.*s'; use letters as in 'yyyy-MM-dd "
                        "HH:mm:ss.SSSXXX', and put other letters in single quotes",
                        for_parsing ? "read" : "write", BYTES_ARGS(silt_utf8_prefix(text, 100)));
}

/* A constant pattern is checked when it is bound, and any other in each row. */
static silt_status check_row_pattern(const silt_row *row, bool for_parsing) {
    if (row->node->arguments[1]->kind == SILT_EXPR_LITERAL) return SILT_OK;
    return check_pattern(row->in[1].bytes, for_parsing, row->err);
}

static silt_status check_bound_pattern(const silt_binding *call, bool for_parsing,
                                       silt_error *err) {
    if (!silt_expr_is_text(call->arguments[1])) return SILT_OK;
    return check_pattern(call->arguments[1]->value.bytes, for_parsing, err);
}

/* Writing */

static void write_number(silt_buffer *out, int64_t value, int width) {
    if (value < 0) silt_buffer_byte(out, '-');
    value = value < 0 ? -value : value;
    silt_buffer_fill(out, '0', (size_t)MAX(width - silt_decimal_digits(value), 0));
    silt_buffer_integer(out, value);
}

static void write_name(silt_buffer *out, const char *name, int count) {
    silt_buffer_append(out, name, count == 4 ? strlen(name) : 3);
}

static void write_offset(silt_buffer *out, piece p, int64_t offset) {
    int64_t minutes = llabs(offset) / SILT_MICROS_PER_MINUTE;
    silt_buffer_byte(out, p.letter == 'X' && minutes == 0 ? 'Z'
                          : offset < 0 && minutes         ? '-'
                                                          : '+');
    if (p.letter == 'X' && minutes == 0) return;
    write_number(out, minutes / 60, 2);
    if (p.letter != 'Z' && p.count == 3) silt_buffer_byte(out, ':');
    if (p.letter == 'Z' || p.count > 1 || minutes % 60) write_number(out, minutes % 60, 2);
}

static int64_t number_of(piece p, silt_clock clock, silt_civil date) {
    int64_t hour = clock.time / SILT_MICROS_PER_HOUR;
    switch (p.letter) {
    case 'y': return p.count == 2 ? llabs(date.year) % 100 : date.year;
    case 'M':
    case 'L': return date.month;
    case 'd': return date.day;
    case 'D': return silt_day_of_year(clock.days);
    case 'H': return hour;
    case 'k': return (hour + 23) % 24 + 1;
    case 'K': return hour % 12;
    case 'h': return (hour + 11) % 12 + 1;
    case 'm': return clock.time / SILT_MICROS_PER_MINUTE % 60;
    case 's': return clock.time / SILT_MICROS_PER_SECOND % 60;
    case 'S':
        return clock.time % SILT_MICROS_PER_SECOND * 1000 /
               (int64_t)silt_powers_of_ten[9 - p.count];
    default: return (date.month + 2) / 3;
    }
}

static void write_piece(silt_buffer *out, piece p, silt_clock clock, silt_civil date) {
    if (p.count == 0) {
        silt_buffer_byte(out, p.letter);
    } else if (p.letter == 'M' && p.count > 2) {
        write_name(out, month_names[date.month - 1], p.count);
    } else if (p.letter == 'E') {
        write_name(out, day_names[silt_weekday(clock.days)], p.count);
    } else if (p.letter == 'a') {
        silt_buffer_text(out, half_day_names[clock.time >= 12 * SILT_MICROS_PER_HOUR]);
    } else if (strchr("XxZ", p.letter)) {
        write_offset(out, p, clock.offset);
    } else {
        if (p.letter == 'y' && p.count >= 4 && date.year >= silt_powers_of_ten[p.count])
            silt_buffer_byte(out, '+');
        write_number(out, number_of(p, clock, date), p.count);
    }
}

static silt_status format_timestamp(silt_row *row) {
    TRY(check_row_pattern(row, false));
    silt_clock clock = silt_row_clock(row, 0);
    silt_civil date = silt_civil_from_days(clock.days);
    pattern p = {row->in[1].bytes};
    for (piece next; next_piece(&p, &next);) write_piece(&row->text, next, clock, date);
    return SILT_OK;
}

static silt_status format_timestamps(const silt_call *call, silt_array **out, silt_error *err) {
    if (!silt_expr_is_text(call->node->arguments[1])) return SILT_OK;
    int64_t period = SILT_MICROS_PER_DAY;
    pattern p = {call->node->arguments[1]->value.bytes};
    for (piece next; next_piece(&p, &next);) {
        if (next.count == 0 || strchr("yMLdDEQq", next.letter)) continue;
        if (!strchr("HhKka", next.letter)) return SILT_OK;
        period = SILT_MICROS_PER_HOUR;
    }
    return silt_call_by_period(call, 0, period, out, err);
}

static silt_status bind_format(silt_binding *call, silt_error *err) {
    return check_bound_pattern(call, false, err);
}

/* Reading */

typedef struct reading {
    silt_bytes rest;
    int64_t fields[128]; /* By pattern letter; the offset is under X. */
    bool seen[128];
} reading;

static bool take_text(reading *r, const char *text, size_t size) {
    if (size > r->rest.size || strncasecmp(r->rest.data, text, size) != 0) return false;
    r->rest = silt_bytes_between(r->rest, size, r->rest.size);
    return true;
}

static size_t count_digits(silt_bytes text) {
    size_t count = 0;
    while (count < text.size && isdigit((unsigned char)text.data[count])) count++;
    return count;
}

static bool take_digits(reading *r, size_t count, int64_t *out) {
    if (count == 0 || count > 18 || count > count_digits(r->rest)) return false;
    *out = 0;
    for (size_t i = 0; i < count; i++) *out = *out * 10 + (r->rest.data[i] - '0');
    r->rest = silt_bytes_between(r->rest, count, r->rest.size);
    return true;
}

static bool take_name(reading *r, const char *const *names, size_t count, bool whole,
                      int64_t *out) {
    for (*out = 1; *out <= (int64_t)count; ++*out)
        if (take_text(r, names[*out - 1], whole ? strlen(names[*out - 1]) : 3)) return true;
    return false;
}

static bool take_offset(reading *r, piece p, int64_t *out) {
    int64_t hours, minutes = 0;
    *out = 0;
    if (p.letter == 'X' && take_text(r, "Z", 1)) return true;
    bool negative = take_text(r, "-", 1);
    if ((!negative && !take_text(r, "+", 1)) || !take_digits(r, 2, &hours)) return false;
    if (p.letter != 'Z' && p.count == 3 && !take_text(r, ":", 1)) return false;
    if (!take_digits(r, 2, &minutes) && (p.letter == 'Z' || p.count > 1)) return false;
    *out = (negative ? -1 : 1) * (hours * 60 + minutes) * SILT_MICROS_PER_MINUTE;
    return minutes < 60 && hours * 60 + minutes <= 18 * 60;
}

/* A number of free width leaves the digits that the fixed ones right after it need. */
static size_t free_width(const reading *r, pattern after) {
    size_t digits = count_digits(r->rest);
    for (piece next;
         next_piece(&after, &next) && next.count == 2 && strchr("yMdHhms", next.letter);)
        digits -= MIN(digits, 2);
    return digits;
}

static bool take_field(reading *r, piece p, const pattern *after, int64_t *out) {
    if (p.letter == 'M' && p.count > 2) return take_name(r, month_names, 12, p.count == 4, out);
    if (p.letter == 'a') return take_name(r, half_day_names, 2, true, out);
    if (strchr("XxZ", p.letter)) return take_offset(r, p, out);
    size_t width = p.letter == 'S' ? MIN(count_digits(r->rest), (size_t)p.count)
                   : p.count % 2   ? free_width(r, *after)
                                   : (size_t)p.count;
    if ((p.letter != 'S' && width < (size_t)p.count) || !take_digits(r, width, out)) return false;
    if (p.letter == 'S') *out = *out * (int64_t)silt_powers_of_ten[9 - width] / 1000;
    if (p.letter == 'y' && p.count == 2) *out += 2000;
    return *out < 1000000;
}

static bool take_piece(reading *r, piece p, const pattern *after) {
    if (p.count == 0) return take_text(r, &p.letter, 1);
    size_t slot = strchr("xZ", p.letter) ? 'X' : (size_t)p.letter;
    int64_t value;
    if (!take_field(r, p, after, &value) || (r->seen[slot] && r->fields[slot] != value))
        return false;
    r->seen[slot] = true;
    r->fields[slot] = value;
    return true;
}

static bool resolve_fields(const reading *r, silt_clock *clock) {
    const int64_t *field = r->fields;
    silt_civil date = {r->seen['y'] ? field['y'] : 1970, r->seen['M'] ? (int)field['M'] : 1,
                       r->seen['d'] ? (int)field['d'] : 1};
    bool afternoon = field['a'] == 2;
    int64_t hour = r->seen['H'] ? field['H'] : field['h'] % 12 + (afternoon ? 12 : 0);
    if (!silt_civil_is_valid(date) || hour > 23 || field['m'] > 59 || field['s'] > 59 ||
        (r->seen['h'] && (field['h'] < 1 || field['h'] > 12 || field['h'] % 12 != hour % 12)) ||
        (r->seen['a'] && afternoon != (hour >= 12)))
        return false;
    clock->days = silt_days_from_civil(date);
    clock->time =
        ((hour * 60 + field['m']) * 60 + field['s']) * SILT_MICROS_PER_SECOND + field['S'];
    return true;
}

static silt_status parse_timestamp(silt_row *row) {
    TRY(check_row_pattern(row, true));
    reading r; /* Too large to clear whole for each row. */
    r.rest = row->in[0].bytes;
    for (const char *letter = "yMdHhmsSaX"; *letter; letter++)
        r.fields[(int)*letter] = r.seen[(int)*letter] = 0;
    pattern p = {row->in[1].bytes};
    bool valid = true, is_zoned = row->node->type->id == SILT_TYPE_TIMESTAMP;
    for (piece next; valid && next_piece(&p, &next);) valid = take_piece(&r, next, &p);
    silt_clock clock = {.zone = is_zoned && !r.seen['X'] ? row->node->zone : NULL};
    if (!valid || r.rest.size > 0 || !resolve_fields(&r, &clock))
        return silt_row_fail(row, "CANNOT_PARSE_TIMESTAMP",
                             "the text is no time of that pattern; try_to_timestamp gives null");
    if (is_zoned) clock.time -= r.fields['X'];
    return silt_row_instant(row, clock, false);
}

/* The variant is the result's type. Without a pattern, or for what is not text, these are casts. */
static silt_status bind_parse(silt_binding *call, silt_error *err) {
    const silt_expr *value = call->arguments[0];
    bool tries = call->function->flags & SILT_NULL_ON_ERROR;
    call->type = silt_type_of((silt_type_id)call->function->variant);
    if (call->count == 1 || silt_type_is_datetime(value->type))
        return silt_expr_cast(value, call->type, tries ? SILT_CAST_TRY : SILT_CAST_ANSI,
                              call->scope->zone, call->arena, &call->result, err);
    TRY(silt_bind_letter(call, 0, 's', err));
    if (call->type->id != SILT_TYPE_DATE) return check_bound_pattern(call, true, err);
    return silt_bind_meaning(
        call, tries ? "date(try_to_timestamp(a, b))" : "date(to_timestamp(a, b))", err);
}

static silt_status bind_unix_timestamp(silt_binding *call, silt_error *err) {
    static const char *const meanings[] = {
        "unix_seconds(now())", "unix_micros(to_timestamp(a, 'yyyy-MM-dd HH:mm:ss')) div 1000000",
        "unix_micros(to_timestamp(a, b)) div 1000000"};
    if (call->count &&
        call->arguments[0]->type->id == SILT_TYPE_TIMESTAMP_NTZ) /* It counts as UTC. */
        TRY(silt_expr_cast(call->arguments[0], silt_type_of(SILT_TYPE_TIMESTAMP), SILT_CAST_ANSI,
                           NULL, call->arena, &call->arguments[0], err));
    return silt_bind_meaning(call, meanings[call->count], err);
}

static silt_status bind_from_unixtime(silt_binding *call, silt_error *err) {
    return silt_bind_meaning(call,
                             call->count > 1 ? "date_format(timestamp_seconds(a), b)"
                                             : "from_unixtime(a, 'yyyy-MM-dd HH:mm:ss')",
                             err);
}

const silt_function silt_date_text_functions[] = {
    {"date_format", "Ts>s", format_timestamp, .bind = bind_format, .kernel = format_timestamps},
    {"dayname", "D", .means = "date_format(a, 'EEE')"},
    {"monthname", "D", .means = "date_format(a, 'MMM')"},
    {"from_unixtime", "l?s", .bind = bind_from_unixtime},
    {"to_date", "*?s", NULL, SILT_TYPE_DATE, 0, bind_parse},
    {"try_to_date", "*?s", NULL, SILT_TYPE_DATE, SILT_NULL_ON_ERROR, bind_parse},
    {"to_timestamp", "*?s", parse_timestamp, SILT_TYPE_TIMESTAMP, 0, bind_parse},
    {"try_to_timestamp", "*?s", parse_timestamp, SILT_TYPE_TIMESTAMP, SILT_NULL_ON_ERROR,
     bind_parse},
    {"to_timestamp_ntz", "*?s", parse_timestamp, SILT_TYPE_TIMESTAMP_NTZ, 0, bind_parse},
    {"unix_timestamp", "?*s", .bind = bind_unix_timestamp},
    {"to_unix_timestamp", "*?s", .bind = bind_unix_timestamp},
    {0}};
