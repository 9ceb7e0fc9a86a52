#include "expr/literal.h"

#include "base/datetime.h"
#include "base/decimal.h"
#include "base/limits.h"
#include "base/number_text.h"

#include <ctype.h>
#include <math.h>
#include <utf8proc.h>

const silt_type silt_whole_days_type = {.id = SILT_TYPE_DAY_TIME};

/* Strings */

/* Reads exactly `count` digits from `at` on, or gives -1. */
static int64_t digits_value(silt_bytes text, size_t at, size_t count, int base) {
    if (at + count > text.size) return -1;
    int64_t value = 0;
    for (size_t i = at; i < at + count; i++) {
        unsigned char c = (unsigned char)text.data[i];
        int digit = isdigit(c) ? c - '0' : isxdigit(c) ? (c | 0x20) - 'a' + 10 : base;
        if (digit >= base) return -1;
        value = value * base + digit;
    }
    return value;
}

bool silt_hex_decode(silt_buffer *out, silt_bytes digits) {
    for (size_t at = 0, count = 2 - digits.size % 2; at < digits.size; at += count, count = 2) {
        int64_t byte = digits_value(digits, at, count, 16);
        if (byte < 0) return false;
        silt_buffer_byte(out, (int)byte);
    }
    return true;
}

/* Reads a numbered escape, whose backslash is just before `*at`, or gives -1. */
static int64_t read_code_point(silt_bytes text, size_t *at) {
    char c = text.data[*at];
    size_t first = *at + (c == 'u' || c == 'U'), count = c == 'u' ? 4 : c == 'U' ? 8 : 3;
    int64_t code = digits_value(text, first, count, count == 3 ? 8 : 16);
    if (code < 0 || (count == 3 && code > 0177)) return -1;
    *at = first + count;
    int64_t low = digits_value(text, *at + 2, 4, 16);
    if (code >> 10 == 0x36 && low >> 10 == 0x37 && memcmp(text.data + *at, "\\u", 2) == 0) {
        *at += 6;
        return 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
    }
    return code <= 0x10FFFF && utf8proc_codepoint_valid((int32_t)code) ? code : '?';
}

/* Writes what the escape at `*at` stands for, which is never longer, and gives its size. */
static size_t unescape(silt_bytes text, size_t *at, char *out) {
    int64_t code = read_code_point(text, at);
    if (code >= 0) return (size_t)utf8proc_encode_char((int32_t)code, (uint8_t *)out);
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\x1A";
    char c = text.data[(*at)++];
    const char *letter = memchr(letters, c, sizeof letters - 1);
    size_t size = 0;
    if (c == '%' || c == '_') out[size++] = '\\'; /* These stay escaped, for LIKE. */
    out[size++] = letter ? meanings[letter - letters] : c;
    return size;
}

static size_t unquote(silt_bytes token, bool backslashes, char *out) {
    bool raw = (token.data[0] | 0x20) == 'r';
    silt_bytes text = {token.data + 1 + raw, token.size - 2 - raw};
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        char c = text.data[at++];
        if (c == '\\' && backslashes && !raw) {
            size += unescape(text, &at, out + size);
        } else {
            out[size++] = c;
            at += !raw && c == token.data[0];
        }
    }
    return size;
}

silt_status silt_parser_bytes(silt_parser *parser, silt_bytes *out, silt_error *err) {
    if (parser->token.kind != SILT_TOKEN_STRING)
        return silt_parser_fail(parser, "a string in single quotes", err);
    silt_parser after = *parser;
    while (after.token.kind == SILT_TOKEN_STRING) silt_parser_advance(&after);
    char *data = silt_arena_alloc(parser->arena, after.previous_end - parser->token.offset);
    TRY_ALLOC(data);
    size_t size = 0;
    for (; parser->token.kind == SILT_TOKEN_STRING; silt_parser_advance(parser)) {
        if (!silt_utf8_is_valid(parser->token.text))
            return silt_parser_fail(parser, "text in UTF-8", err);
        size += unquote(parser->token.text, parser->dialect == SILT_DIALECT_SPARK, data + size);
    }
    data[size] = '\0';
    *out = (silt_bytes){data, size};
    return SILT_OK;
}

silt_status silt_parser_string(silt_parser *parser, const char **out, silt_error *err) {
    silt_parser start = *parser;
    silt_bytes text;
    TRY(silt_parser_bytes(parser, &text, err));
    if (strlen(text.data) != text.size) return silt_parser_fail(&start, "text with no NUL", err);
    *out = text.data;
    return SILT_OK;
}

/* Numbers */

/* The smallest decimal type that holds `text` with all its written decimal places, or NULL. */
static const silt_type *read_decimal(silt_bytes text, silt_value *value) {
    size_t end = 0;
    while (end < text.size && (text.data[end] | 0x20) != 'e') end++;
    const char *point = memchr(text.data, '.', end);
    int64_t places = point ? text.data + end - point - 1 : 0, exponent = 0;
    if (end < text.size &&
        (!silt_integer_parse((silt_bytes){text.data + end + 1, text.size - end - 1}, &exponent) ||
         exponent < places - SILT_MAX_DECIMAL_PRECISION))
        return NULL;
    int64_t scale = MAX(places - exponent, 0);
    if (scale > SILT_MAX_DECIMAL_PRECISION ||
        silt_decimal_parse(text, SILT_MAX_DECIMAL_PRECISION, (int)scale, &value->decimal) !=
            SILT_DECIMAL_EXACT)
        return NULL;
    return silt_decimal_type(MAX(silt_decimal_digits(value->decimal), (int)scale), (int)scale);
}

static const silt_type *read_real(silt_bytes text, silt_type_id id, silt_value *value) {
    float narrow = 0;
    if (id == SILT_TYPE_FLOAT ? !silt_float_parse(text, &narrow)
                              : !silt_double_parse(text, &value->real))
        return NULL;
    if (id == SILT_TYPE_FLOAT) value->real = narrow;
    return isinf(value->real) ? NULL : silt_type_of(id);
}

/* Reads unsigned digits with their suffix; NULL if the value does not fit the type. */
static const silt_type *read_number(silt_bytes text, bool negative, silt_value *value) {
    size_t size = text.size;
    while (isalpha((unsigned char)text.data[size - 1])) size--;
    char suffix = size < text.size ? (char)(text.data[size] | 0x20) : '\0';
    text.size = size;
    bool has_exponent = memchr(text.data, 'e', size) || memchr(text.data, 'E', size);
    if (suffix == 'f' || suffix == 'd' || (has_exponent && !suffix)) {
        const silt_type *type =
            read_real(text, suffix == 'f' ? SILT_TYPE_FLOAT : SILT_TYPE_DOUBLE, value);
        if (negative) value->real = -value->real;
        return type;
    }
    const silt_type *decimal = NULL;
    int64_t small;
    if (suffix != 'b' && silt_integer_parse(text, &small))
        value->decimal = small;
    else if (!(decimal = read_decimal(text, value)))
        return NULL;
    if (negative) value->decimal = -value->decimal;
    silt_int128 whole = value->decimal;
    if (has_exponent || memchr(text.data, '.', size) || whole != (int64_t)whole || suffix == 'b')
        return !suffix || suffix == 'b' ? decimal : NULL;
    *value = (silt_value){.integer = (int64_t)whole};
    if (suffix == 'y') return whole == (int8_t)whole ? silt_type_of(SILT_TYPE_BYTE) : NULL;
    if (suffix == 's') return whole == (int16_t)whole ? silt_type_of(SILT_TYPE_SHORT) : NULL;
    return silt_type_of(!suffix && whole == (int32_t)whole ? SILT_TYPE_INTEGER : SILT_TYPE_LONG);
}

static silt_status parse_number(silt_parser *parser, const silt_type **type, silt_value *value,
                                silt_error *err) {
    bool negative = silt_parser_accept(parser, "-");
    silt_bytes text = parser->token.text;
    if (!(*type = read_number(text, negative, value)))
        return silt_fail_as(err, SILT_INVALID, "INVALID_NUMERIC_LITERAL_RANGE",
                            "the number %.*s does not fit its type; a decimal holds 38 digits, and "
                            "the suffix D makes a double",
                            BYTES_ARGS(silt_utf8_prefix(text, 80)));
    silt_parser_advance(parser);
    return SILT_OK;
}

/* Intervals */

const silt_time_unit *silt_time_unit_find(silt_bytes name) {
    static const silt_time_unit units[] = {{"YEAR", 12, 0},
                                           {"QUARTER", 3, 0},
                                           {"MONTH", 1, 0},
                                           {"WEEK", 0, 7 * SILT_MICROS_PER_DAY},
                                           {"DAY", 0, SILT_MICROS_PER_DAY},
                                           {"HOUR", 0, SILT_MICROS_PER_HOUR},
                                           {"MINUTE", 0, SILT_MICROS_PER_MINUTE},
                                           {"SECOND", 0, SILT_MICROS_PER_SECOND},
                                           {"MILLISECOND", 0, 1000},
                                           {"MICROSECOND", 0, 1}};
    if (name.size > 0 && (name.data[name.size - 1] | 0x20) == 's') name.size--;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (silt_bytes_is_word(name, units[i].name)) return &units[i];
    return NULL;
}

typedef struct interval_sum {
    silt_int128 total;
    bool has_months, has_micros, has_clock, malformed;
} interval_sum;

static void add_amount(interval_sum *sum, silt_bytes amount, bool negative,
                       const silt_time_unit *unit) {
    int places = unit->micros == SILT_MICROS_PER_SECOND ? 6 : 0;
    silt_int128 count = 0;
    sum->malformed |= silt_decimal_parse(amount, 19, places, &count) != SILT_DECIMAL_EXACT ||
                      (!places && memchr(amount.data, '.', amount.size)) || unit->months == 3;
    sum->total += (negative ? -count : count) * (places ? 1 : unit->months + unit->micros);
    sum->malformed |= sum->total != (int64_t)sum->total;
    if (sum->malformed) sum->total = 0;
    sum->has_months |= unit->months > 0;
    sum->has_micros |= unit->micros > 0;
    sum->has_clock |= unit->micros % SILT_MICROS_PER_DAY != 0;
}

/* Adds text such as '1 02:03' that has a field for each unit from `unit` to `last`. */
static void add_fields(interval_sum *sum, silt_bytes text, bool negative,
                       const silt_time_unit *unit, const silt_time_unit *last) {
    text = silt_bytes_trim(text);
    size_t at = text.size > 0 && (text.data[0] == '-' || text.data[0] == '+');
    negative ^= at && text.data[0] == '-';
    sum->malformed |= !last || last <= unit || !last->months != !unit->months ||
                      unit->micros > SILT_MICROS_PER_DAY ||
                      (last->micros && last->micros < SILT_MICROS_PER_SECOND);
    for (int64_t limit = INT64_MAX; !sum->malformed;) {
        const silt_time_unit *next = unit + (unit->months ? 2 : 1);
        char separator = unit->months ? '-' : unit->micros == SILT_MICROS_PER_DAY ? ' ' : ':';
        size_t end = at;
        while (end < text.size && (unit == last || text.data[end] != separator)) end++;
        silt_int128 before = sum->total;
        sum->malformed |= at >= text.size || !isdigit((unsigned char)text.data[at]);
        if (sum->malformed) return;
        add_amount(sum, (silt_bytes){text.data + at, end - at}, negative, unit);
        sum->malformed |= (negative ? before - sum->total : sum->total - before) >= limit;
        if (unit == last) return;
        limit = unit->months + unit->micros;
        unit = next;
        at = end + 1;
    }
}

static const silt_time_unit *accept_unit(silt_parser *parser) {
    const silt_time_unit *unit =
        parser->token.kind == SILT_TOKEN_WORD ? silt_time_unit_find(parser->token.text) : NULL;
    if (unit) silt_parser_advance(parser);
    return unit;
}

/* Whether an amount comes next, and then a unit. */
static bool at_amount(const silt_parser *parser) {
    size_t sign = silt_parser_at(parser, "-") || silt_parser_at(parser, "+");
    silt_token amount = silt_parser_peek(parser, sign), unit = silt_parser_peek(parser, sign + 1);
    return (amount.kind == SILT_TOKEN_NUMBER || amount.kind == SILT_TOKEN_STRING) &&
           unit.kind == SILT_TOKEN_WORD && silt_time_unit_find(unit.text);
}

static void add_amounts(silt_parser *parser, interval_sum *sum) {
    while (at_amount(parser)) {
        bool negative = !silt_parser_accept(parser, "+") && silt_parser_accept(parser, "-");
        silt_bytes amount = parser->token.text;
        if (parser->token.kind == SILT_TOKEN_STRING)
            amount = silt_bytes_trim((silt_bytes){amount.data + 1, amount.size - 2});
        silt_parser_advance(parser);
        const silt_time_unit *unit = accept_unit(parser);
        if (!unit) return;
        if (silt_parser_accept(parser, "TO"))
            add_fields(sum, amount, negative, unit, accept_unit(parser));
        else
            add_amount(sum, amount, negative, unit);
    }
}

static silt_status parse_interval(silt_parser *parser, const silt_type **type, silt_value *value,
                                  silt_error *err) {
    size_t start = parser->token.offset;
    interval_sum sum = {0};
    if (at_amount(parser)) {
        add_amounts(parser, &sum);
    } else {
        silt_bytes text;
        TRY(silt_parser_bytes(parser, &text, err));
        silt_parser inner = silt_parser_start(text, parser->dialect, parser->arena);
        silt_parser_accept(&inner, "INTERVAL");
        add_amounts(&inner, &sum);
        sum.malformed |= inner.token.kind != SILT_TOKEN_END;
    }
    if (sum.malformed || sum.has_months == sum.has_micros ||
        (sum.has_months && sum.total != (int32_t)sum.total)) {
        silt_bytes text = {parser->text.data + start, parser->previous_end - start};
        return silt_fail_as(err, SILT_INVALID, "INVALID_TYPED_LITERAL",
                            "INTERVAL %.*s is not valid; write years and months, as in INTERVAL 1 "
                            "YEAR 2 MONTHS, or days and time, as in INTERVAL 3 DAYS 4 HOURS",
                            BYTES_ARGS(silt_utf8_prefix(text, 80)));
    }
    *type = sum.has_months  ? silt_type_of(SILT_TYPE_YEAR_MONTH)
            : sum.has_clock ? silt_type_of(SILT_TYPE_DAY_TIME)
                            : &silt_whole_days_type;
    value->integer = (int64_t)sum.total;
    return SILT_OK;
}

/* Typed literals */

/* A timestamp's value depends on the time zone, so it is a cast until it is bound. */
static silt_status parse_typed(silt_parser *parser, silt_type_id id, const silt_expr **out,
                               silt_error *err) {
    const silt_type *type = silt_type_of(id);
    silt_bytes text;
    silt_value value = {0};
    SCOPED(silt_buffer_release) silt_buffer bytes = {0};
    silt_parser_advance(parser);
    TRY(silt_parser_bytes(parser, &text, err));
    if (id == SILT_TYPE_BINARY ? !silt_hex_decode(&bytes, text)
                               : !silt_value_parse(type, text, NULL, &value))
        return silt_fail_as(err, SILT_INVALID, "INVALID_TYPED_LITERAL",
                            "'%.*s' is not a valid %s literal; write one such as %s",
                            BYTES_ARGS(silt_utf8_prefix(text, 80)), silt_type_name(type).text,
                            id == SILT_TYPE_BINARY ? "X'1F'"
                            : id == SILT_TYPE_DATE ? "'2024-03-01'"
                                                   : "'2024-03-01 10:00:00'");
    TRY_ALLOC(!bytes.failed);
    if (id == SILT_TYPE_BINARY) value.bytes = silt_buffer_bytes(&bytes);
    TRY_ALLOC(*out = id == SILT_TYPE_TIMESTAMP
                         ? silt_expr_cast_node(parser->arena, silt_expr_string(parser->arena, text),
                                               type, SILT_CAST_ANSI)
                         : silt_expr_literal(parser->arena, type, value));
    return SILT_OK;
}

static silt_status parse_word_literal(silt_parser *parser, const silt_expr **out, silt_error *err) {
    static const struct {
        const char *word;
        silt_type_id id;
    } prefixes[] = {{"DATE", SILT_TYPE_DATE},
                    {"TIMESTAMP", SILT_TYPE_TIMESTAMP},
                    {"TIMESTAMP_LTZ", SILT_TYPE_TIMESTAMP},
                    {"TIMESTAMP_NTZ", SILT_TYPE_TIMESTAMP_NTZ},
                    {"X", SILT_TYPE_BINARY}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (silt_parser_at(parser, prefixes[i].word) &&
            silt_parser_peek(parser, 1).kind == SILT_TOKEN_STRING)
            return parse_typed(parser, prefixes[i].id, out, err);

    const silt_type *type = silt_type_of(SILT_TYPE_BOOLEAN);
    silt_value value = {0};
    silt_parser after = *parser;
    if (silt_parser_accept(&after, "INTERVAL")) {
        if (after.token.kind != SILT_TOKEN_STRING && !at_amount(&after)) return SILT_OK;
        TRY(parse_interval(&after, &type, &value, err));
    } else if (silt_parser_accept(&after, "NULL")) {
        type = silt_type_of(SILT_TYPE_VOID);
        value.is_null = true;
    } else if (silt_parser_accept(&after, "TRUE")) {
        value.integer = 1;
    } else if (!silt_parser_accept(&after, "FALSE")) {
        return SILT_OK;
    }
    *parser = after;
    TRY_ALLOC(*out = silt_expr_literal(parser->arena, type, value));
    return SILT_OK;
}

silt_status silt_parser_literal(silt_parser *parser, const silt_expr **out, silt_error *err) {
    const silt_type *type = silt_type_of(SILT_TYPE_STRING);
    silt_value value = {0};
    *out = NULL;
    if (parser->token.kind == SILT_TOKEN_WORD) return parse_word_literal(parser, out, err);
    if (parser->token.kind == SILT_TOKEN_STRING)
        TRY(silt_parser_bytes(parser, &value.bytes, err));
    else if (silt_parser_peek(parser, silt_parser_at(parser, "-")).kind == SILT_TOKEN_NUMBER)
        TRY(parse_number(parser, &type, &value, err));
    else
        return SILT_OK;
    TRY_ALLOC(*out = silt_expr_literal(parser->arena, type, value));
    return SILT_OK;
}
