/* Tokens, and the cursor over them. */
#include "expr/parser.h"

#include "base/number_text.h"

#include <stdio.h>
#include <strings.h>
#include <utf8proc.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
static bool is_word_byte(char c) { return is_letter(c) || is_digit(c) || c == '_' || (c & 0x80); }
static char byte_at(silt_bytes text, size_t at) { return at < text.size ? text.data[at] : '\0'; }

static bool has_at(silt_bytes text, size_t at, const char *part) {
    size_t size = strlen(part);
    return size <= text.size - at && memcmp(text.data + at, part, size) == 0;
}

/* The end of the comment that opens at `at`, or 0 if it has none. Comments nest. */
static size_t comment_end(silt_bytes text, size_t at) {
    size_t depth = 0;
    while (at < text.size) {
        if (has_at(text, at, "/*")) {
            depth++;
            at += 2;
        } else if (has_at(text, at, "*/")) {
            at += 2;
            if (--depth == 0) return at;
        } else {
            at++;
        }
    }
    return 0;
}

static size_t skip_space(silt_bytes text, size_t at) {
    while (at < text.size) {
        char c = text.data[at];
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            at++;
        } else if (has_at(text, at, "--")) {
            while (at < text.size && text.data[at] != '\n' && text.data[at] != '\r') at++;
        } else if (has_at(text, at, "/*")) {
            size_t end = comment_end(text, at);
            if (!end) break;
            at = end;
        } else if (has_at(text, at, "\xC2\xA0")) { /* A no-break space, from pasted text. */
            at += 2;
        } else {
            break;
        }
    }
    return at;
}

/* The end of the text that the quote at `at` opens, or 0 if it has none. */
static size_t quoted_end(silt_bytes text, size_t at, bool backslashes) {
    char quote = text.data[at++];
    for (; at < text.size; at++) {
        if (text.data[at] == quote && byte_at(text, at + 1) != quote) return at + 1;
        if (text.data[at] == quote || (backslashes && text.data[at] == '\\')) at++;
    }
    return 0;
}

static size_t word_end(silt_bytes text, size_t at) {
    while (is_word_byte(byte_at(text, at)) && !has_at(text, at, "\xC2\xA0")) at++;
    return at;
}

static size_t digits_end(silt_bytes text, size_t at) {
    while (is_digit(byte_at(text, at))) at++;
    return at;
}

/* The end of the number at `at`, or 0 if its digits only begin a word, as in `2nd`. */
static size_t number_end(silt_bytes text, size_t at) {
    at = digits_end(text, at);
    if (byte_at(text, at) == '.') at = digits_end(text, at + 1);
    if ((byte_at(text, at) | 0x20) == 'e') {
        char sign = byte_at(text, at + 1);
        size_t digits = at + 1 + (sign == '+' || sign == '-');
        if (is_digit(byte_at(text, digits))) at = digits_end(text, digits);
    }
    size_t end = word_end(text, at);
    silt_bytes suffix = {text.data + at, end - at};
    bool known = suffix.size == 0 || silt_bytes_is_word(suffix, "BD") ||
                 (suffix.size == 1 && strchr("lsyfd", suffix.data[0] | 0x20));
    return known ? end : 0;
}

/* A `>` never joins another, since both may close a type; the grammar finds shifts. */
static size_t symbol_end(silt_bytes text, size_t at) {
    static const char *const long_symbols[] = {"<=>", "<=", ">=", "<>", "!=", "!<", "!>",
                                               "==",  "=>", "||", "::", "<<", "->"};
    if (!strchr("<>!=|:-", text.data[at])) return at + 1;
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
        if (has_at(text, at, long_symbols[i])) return at + strlen(long_symbols[i]);
    return at + 1;
}

static silt_token read_token(const silt_parser *parser, size_t from) {
    silt_bytes text = parser->text;
    size_t at = skip_space(text, from), end = 0;
    bool spark = parser->dialect == SILT_DIALECT_SPARK;
    char c = byte_at(text, at), next = byte_at(text, at + 1);
    silt_token_kind kind = SILT_TOKEN_STRING;
    if (at == text.size) return (silt_token){SILT_TOKEN_END, {text.data + at, 0}, at};
    if (c == '`' || (c == '"' && !spark)) {
        kind = SILT_TOKEN_QUOTED_NAME;
        end = quoted_end(text, at, false);
    } else if (c == '\'' || c == '"') {
        end = quoted_end(text, at, spark);
    } else if (spark && (c | 0x20) == 'r' && (next == '\'' || next == '"')) {
        const char *close = memchr(text.data + at + 2, next, text.size - at - 2);
        end = close ? (size_t)(close - text.data) + 1 : 0;
    } else if ((is_digit(c) || (c == '.' && is_digit(next))) && (end = number_end(text, at))) {
        kind = SILT_TOKEN_NUMBER;
    } else if (is_word_byte(c)) {
        kind = SILT_TOKEN_WORD;
        end = word_end(text, at);
    } else if (c != '/' || next != '*') {
        kind = SILT_TOKEN_SYMBOL;
        end = symbol_end(text, at);
    }
    if (!end) return (silt_token){SILT_TOKEN_UNCLOSED, {text.data + at, text.size - at}, at};
    return (silt_token){kind, {text.data + at, end - at}, at};
}

static silt_token token_after(const silt_parser *parser, silt_token token) {
    return read_token(parser, token.offset + token.text.size);
}

silt_parser silt_parser_start(silt_bytes text, silt_dialect dialect, silt_arena *arena) {
    silt_parser parser = {.text = text, .dialect = dialect, .arena = arena};
    if (!text.data) parser.text.data = "";
    bool has_byte_order_mark = has_at(parser.text, 0, "\xEF\xBB\xBF");
    parser.token = read_token(&parser, has_byte_order_mark ? 3 : 0);
    return parser;
}

void silt_parser_advance(silt_parser *parser) {
    parser->previous_end = parser->token.offset + parser->token.text.size;
    parser->token = read_token(parser, parser->previous_end);
}

silt_token silt_parser_peek(const silt_parser *parser, size_t ahead) {
    silt_token token = parser->token;
    while (ahead--) token = token_after(parser, token);
    return token;
}

static bool token_spells(const silt_token *token, const char *word, size_t size) {
    return (token->kind == SILT_TOKEN_WORD || token->kind == SILT_TOKEN_SYMBOL) &&
           token->text.size == size && strncasecmp(token->text.data, word, size) == 0;
}

bool silt_token_is(silt_token token, const char *word) {
    return token_spells(&token, word, strlen(word));
}

/* How many tokens `words` are, or 0 if they do not come next. */
static size_t match_words(const silt_parser *parser, const char *words) {
    if (parser->token.text.size == 0 || ((parser->token.text.data[0] ^ words[0]) & ~0x20)) return 0;
    silt_token token = parser->token;
    for (size_t count = 1;; count++) {
        size_t size = strcspn(words, " ");
        if (!token_spells(&token, words, size)) return 0;
        if (!words[size]) return count;
        words += size + 1;
        token = token_after(parser, token);
    }
}

bool silt_parser_at(const silt_parser *parser, const char *words) {
    return match_words(parser, words) > 0;
}

bool silt_parser_accept(silt_parser *parser, const char *words) {
    size_t count = match_words(parser, words);
    for (size_t i = 0; i < count; i++) silt_parser_advance(parser);
    return count > 0;
}

silt_status silt_parser_expect(silt_parser *parser, const char *words, silt_error *err) {
    if (silt_parser_accept(parser, words)) return SILT_OK;
    char expected[80];
    snprintf(expected, sizeof expected, is_letter(words[0]) ? "%s" : "'%s'", words);
    return silt_parser_fail(parser, expected, err);
}

silt_status silt_parser_expect_end(const silt_parser *parser, silt_error *err) {
    if (parser->token.kind == SILT_TOKEN_END) return SILT_OK;
    return silt_parser_fail(parser, "nothing more", err);
}

static void find_place(const silt_parser *parser, size_t *line, size_t *column) {
    *line = *column = 1;
    for (size_t i = 0; i < parser->token.offset; i++) {
        char c = parser->text.data[i];
        *line += c == '\n';
        *column = c == '\n' ? 1 : *column + ((c & 0xC0) != 0x80);
    }
}

void silt_parser_show_place(const silt_parser *parser, silt_error *err) {
    enum { REACH = 60 };
    const char *start = parser->text.data, *end = start + parser->text.size;
    const char *place = start + parser->token.offset;
    if (parser->token.kind == SILT_TOKEN_END) place = start + parser->previous_end;
    const char *first = place, *last = place;
    while (first > start && first[-1] != '\n' && (place - first < REACH || (*first & 0xC0) == 0x80))
        first--;
    while (last < end && *last != '\n' && (last - place < REACH || (*last & 0xC0) == 0x80)) last++;

    SCOPED(silt_buffer_release) silt_buffer shown = {0};
    int indent = 0;
    for (const char *next = first; next < last; next++) {
        silt_buffer_byte(&shown, (unsigned char)*next < ' ' ? ' ' : *next);
        utf8proc_int32_t character;
        if (next < place && utf8proc_iterate((const uint8_t *)next, last - next, &character) > 0)
            indent += character < ' ' ? 1 : utf8proc_charwidth(character);
    }
    silt_error_suffix(err, "\n%s\n%*s^", silt_buffer_string(&shown), indent, "");
}

void silt_parser_set_error(const silt_parser *parser, const char *expected, silt_error *err) {
    silt_token token = parser->token;
    size_t line, column;
    find_place(parser, &line, &column);
    silt_error_set(err, SILT_INVALID, "PARSE_SYNTAX_ERROR",
                   "syntax error at line %zu, column %zu: ", line, column);
    silt_bytes shown = silt_utf8_prefix(token.text, 40);
    if (token.kind == SILT_TOKEN_END)
        silt_error_suffix(err, "the text ends; expected %s", expected);
    else if (token.kind == SILT_TOKEN_UNCLOSED)
        silt_error_suffix(err, "the quote or comment in %.*s is never closed", BYTES_ARGS(shown));
    else if (token.kind == SILT_TOKEN_STRING)
        silt_error_suffix(err, "found the string %.*s; expected %s", BYTES_ARGS(shown), expected);
    else
        silt_error_suffix(err, "found '%.*s'; expected %s", BYTES_ARGS(shown), expected);
    silt_parser_show_place(parser, err);
}

void silt_set_needs_engine(const char *what, silt_error *err) {
    silt_error_set(err, SILT_UNSUPPORTED, NULL,
                   "silt's SQL has no %s; hand the table to DuckDB from Python:\n"
                   "  t = silt.DeltaTable(path).scan()\n"
                   "  duckdb.sql(\"SELECT ... FROM t\")",
                   what);
}

bool silt_parser_at_alias(const silt_parser *parser) {
    static const char *const clause_words[] = {
        "ANTI",    "AS",      "CLUSTER",     "CROSS",  "DISTRIBUTE", "EXCEPT",    "FROM",
        "FULL",    "GROUP",   "HAVING",      "INNER",  "JOIN",       "INTERSECT", "LEFT",
        "LATERAL", "LIMIT",   "MINUS",       "OFFSET", "NATURAL",    "ON",        "ORDER",
        "PIVOT",   "QUALIFY", "RIGHT",       "SELECT", "SEMI",       "SET",       "SORT",
        "UNION",   "USING",   "TABLESAMPLE", "WHEN",   "WHERE",      "WINDOW",    "UNPIVOT"};
    if (parser->token.kind != SILT_TOKEN_WORD) return parser->token.kind == SILT_TOKEN_QUOTED_NAME;
    for (size_t i = 0; i < COUNT_OF(clause_words); i++)
        if (silt_parser_at(parser, clause_words[i])) return false;
    return true;
}

silt_status silt_parser_identifier(silt_parser *parser, const char **out, silt_error *err) {
    silt_bytes text = parser->token.text;
    bool quoted = parser->token.kind == SILT_TOKEN_QUOTED_NAME;
    if (!quoted && parser->token.kind != SILT_TOKEN_WORD)
        return silt_parser_fail(parser, "a name", err);
    if (memchr(text.data, '\0', text.size) || !silt_utf8_is_valid(text))
        return silt_parser_fail(parser, "a name in UTF-8, with no NUL", err);
    char *name = silt_arena_copy(parser->arena, text.data, text.size);
    TRY_ALLOC(name);
    if (quoted) {
        size_t size = 0;
        for (size_t i = 1; i + 1 < text.size; i += 1 + (text.data[i] == text.data[0]))
            name[size++] = text.data[i];
        name[size] = '\0';
    }
    silt_parser_advance(parser);
    *out = name;
    return SILT_OK;
}

silt_status silt_parser_name(silt_parser *parser, silt_names *out, silt_error *err) {
    const char **parts = NULL;
    size_t count = 0;
    do {
        TRY_ALLOC(parts = silt_arena_grow(parser->arena, parts, count, sizeof *parts));
        TRY(silt_parser_identifier(parser, &parts[count++], err));
    } while (!silt_parser_at(parser, ". *") && silt_parser_accept(parser, "."));
    *out = (silt_names){parts, count};
    return SILT_OK;
}

silt_status silt_parser_integer(silt_parser *parser, int64_t *out, silt_error *err) {
    bool negative = silt_parser_accept(parser, "-");
    if (parser->token.kind != SILT_TOKEN_NUMBER || !silt_integer_parse(parser->token.text, out))
        return silt_parser_fail(parser, "a whole number", err);
    if (negative) *out = -*out;
    silt_parser_advance(parser);
    return SILT_OK;
}
