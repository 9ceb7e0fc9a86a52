/* LIKE, and the tests for a part of a text that its simple patterns become. */
#include "expr/function.h"

#include "expr/characters.h"

enum { AT_START, AT_END, ANYWHERE };

static bool has_part(silt_bytes text, silt_bytes part, int where) {
    if (part.size == 0 || part.size > text.size) return part.size == 0;
    if (where == ANYWHERE) return memmem(text.data, text.size, part.data, part.size);
    const char *start = text.data + (where == AT_END ? text.size - part.size : 0);
    return *start == *part.data && memcmp(start, part.data, part.size) == 0;
}

static silt_status test_part(silt_row *row) {
    row->out.integer = has_part(row->in[0].bytes, row->in[1].bytes, row->variant);
    return SILT_OK;
}

/* Searches all the rows' bytes at once, which is much faster than row by row. */
static void mark_containing(const silt_array *texts, silt_bytes part, uint8_t *bits) {
    const char *data = texts->values;
    const int32_t *offsets = texts->offsets;
    for (size_t row = 0; row < texts->length && offsets[row] < offsets[texts->length]; row++) {
        const char *found =
            memmem(data + offsets[row], (size_t)(offsets[texts->length] - offsets[row]), part.data,
                   part.size);
        if (!found) return;
        while (offsets[row + 1] <= found - data) row++;
        if (found + part.size <= data + offsets[row + 1]) silt_bit_set(bits, row);
    }
}

static silt_status test_constant_part(const silt_call *call, silt_array **out, silt_error *err) {
    if (call->in[1]->length > 1) return SILT_OK;
    const silt_array *texts = call->in[0];
    silt_bytes part = silt_array_bytes(call->in[1], 0);
    int where = call->node->function->variant;
    SCOPED(silt_array_drop) silt_array *result = silt_array_new(call->node->type, call->length);
    TRY_ALLOC(result && (result->values = silt_bitmap_new(call->length, false)));
    if (where == ANYWHERE && part.size > 0)
        mark_containing(texts, part, result->values);
    else
        for (size_t i = 0; i < texts->length; i++)
            if (has_part(silt_array_bytes(texts, i), part, where)) silt_bit_set(result->values, i);
    return silt_call_finish(call, &result, out, err);
}

static silt_status bind_part(silt_binding *call, silt_error *err) {
    const silt_type *type;
    return silt_bind_common(call, 0, 1, &type, err);
}

/* LIKE */

typedef struct like_pattern {
    char escape;
    silt_bytes prefix; /* Of a constant pattern, unescaped. */
    size_t prefix_end; /* Where it ends in the pattern. */
} like_pattern;

static silt_status check_escapes(silt_bytes pattern, char escape, silt_error *err) {
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.data[i] != escape) continue;
        char next = ++i < pattern.size ? pattern.data[i] : '\0';
        if (i == pattern.size || (next != '%' && next != '_' && next != escape))
            return silt_fail_as(
                err, SILT_BAD_VALUE,
                i == pattern.size ? "INVALID_FORMAT.ESC_AT_THE_END"
                                  : "INVALID_FORMAT.ESC_IN_THE_MIDDLE",
                "in the LIKE pattern '%.*s', %c escapes nothing; put it before %%, _ "
                "or itself",
                BYTES_ARGS(silt_utf8_prefix(pattern, 100)), escape);
    }
    return SILT_OK;
}

/* After a mismatch only the last `%` needs to take more, so there is no deeper backtracking. */
static bool matches(silt_bytes text, silt_bytes pattern, char escape) {
    size_t at = 0, next = 0, retry_at = 0, retry_next = 0;
    while (at < text.size || next < pattern.size) {
        bool is_escaped = next < pattern.size && pattern.data[next] == escape;
        int symbol = next < pattern.size ? (uint8_t)pattern.data[next + is_escaped] : -1;
        next += 1 + is_escaped;
        if (symbol == '%' && !is_escaped) {
            if (next == pattern.size) return true;
            retry_at = at;
            retry_next = next;
            continue;
        }
        if (at == text.size) return false;
        if (symbol == '_' && !is_escaped) {
            at = silt_character_end(text, at);
        } else if (symbol == (uint8_t)text.data[at]) {
            at++;
        } else if (retry_next) {
            at = retry_at = silt_character_end(text, retry_at);
            next = retry_next;
        } else {
            return false;
        }
    }
    return true;
}

static silt_status like(silt_row *row) {
    const like_pattern *pattern = row->node->prepared;
    if (!silt_expr_is_text(row->node->arguments[1]))
        TRY(check_escapes(row->in[1].bytes, pattern->escape, row->err));
    silt_bytes text = row->in[0].bytes, whole = row->in[1].bytes;
    row->out.integer =
        has_part(text, pattern->prefix, AT_START) &&
        matches(silt_bytes_between(text, pattern->prefix.size, text.size),
                silt_bytes_between(whole, pattern->prefix_end, whole.size), pattern->escape);
    return SILT_OK;
}

/* Unescapes the pattern from `*at` to its next wildcard. */
static silt_bytes read_plain(silt_bytes pattern, size_t *at, char escape, char *out) {
    size_t size = 0;
    while (*at < pattern.size) {
        char c = pattern.data[*at];
        if (c != escape && (c == '%' || c == '_')) break;
        *at += c == escape;
        out[size++] = pattern.data[(*at)++];
    }
    return (silt_bytes){out, size};
}

static silt_status bind_constant_like(silt_binding *call, like_pattern *prepared, silt_error *err) {
    static const char *const simple[2][2] = {{"=", "startswith"}, {"endswith", "contains"}};
    silt_bytes pattern = call->arguments[1]->value.bytes;
    TRY(check_escapes(pattern, prepared->escape, err));
    char *space = silt_arena_alloc(call->arena, pattern.size + 1);
    TRY_ALLOC(space);
    bool open_start = pattern.size > 0 && pattern.data[0] == '%' && prepared->escape != '%';
    size_t at = open_start;
    silt_bytes plain = read_plain(pattern, &at, prepared->escape, space);
    bool open_end = at + 1 == pattern.size && pattern.data[at] == '%';
    prepared->prefix = (silt_bytes){plain.data, open_start ? 0 : plain.size};
    prepared->prefix_end = open_start ? 0 : at;
    if (at + open_end < pattern.size) return SILT_OK;
    TRY_ALLOC(call->arguments[1] = silt_expr_string(call->arena, plain));
    return silt_bind_call(call, simple[open_start][open_end], call->arguments, 2, &call->result,
                          err);
}

static silt_status bind_like(silt_binding *call, silt_error *err) {
    like_pattern *prepared = ARENA_NEW(call->arena, like_pattern, 1);
    TRY_ALLOC(call->prepared = prepared);
    prepared->escape = '\\';
    if (call->count == 3) {
        const silt_expr *escape = call->arguments[2];
        if (!silt_expr_is_text(escape) || escape->value.bytes.size != 1)
            return silt_fail_as(err, SILT_INVALID, "INVALID_ESC",
                                "ESCAPE %s is not valid; give one ASCII character in quotes",
                                silt_expr_describe(escape).text);
        prepared->escape = escape->value.bytes.data[0];
    }
    return silt_expr_is_text(call->arguments[1]) ? bind_constant_like(call, prepared, err)
                                                 : SILT_OK;
}

static silt_status bind_ilike(silt_binding *call, silt_error *err) {
    for (size_t i = 0; i < 2; i++)
        TRY(silt_bind_call(call, "lower", &call->arguments[i], 1, &call->arguments[i], err));
    return silt_bind_as(call, "like", err);
}

silt_bytes silt_required_prefix(const silt_expr *expr) {
    if (silt_expr_calls(expr, "like")) return ((const like_pattern *)expr->prepared)->prefix;
    if (silt_expr_calls(expr, "startswith") && silt_expr_has_value(expr->arguments[1]))
        return expr->arguments[1]->value.bytes;
    return (silt_bytes){0};
}

const silt_function silt_pattern_functions[] = {
    {"like", "ss?s>b", like, 0, SILT_KEEPS_NULLS | SILT_SYNTAX, bind_like},
    {"ilike", "ss?s", NULL, 0, SILT_SYNTAX, bind_ilike},
    {"startswith", "yy>b", test_part, AT_START, SILT_TOTAL, bind_part, test_constant_part},
    {"endswith", "yy>b", test_part, AT_END, SILT_TOTAL, bind_part, test_constant_part},
    {"contains", "yy>b", test_part, ANYWHERE, SILT_TOTAL, bind_part, test_constant_part},
    {0}};
