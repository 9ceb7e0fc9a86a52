/* Unicode's full case mappings, as Spark uses them. utf8proc maps one character to one; those that
 * become several, as ß becomes SS, are derived from its case folding. */
#include "expr/function.h"

#include "base/block.h"
#include "expr/characters.h"

#include <utf8proc.h>

enum { LOWER, UPPER, TITLE };
enum {
    DOTTED_CAPITAL_I = 0x130,
    DOT_ABOVE = 0x307,
    IOTA_BELOW = 0x345,
    CAPITAL_SIGMA = 0x3A3,
    SMALL_IOTA = 0x3B9,
    FINAL_SIGMA = 0x3C2,
    CAPITAL_SHARP_S = 0x1E9E
};

static int32_t code_at(silt_bytes text, size_t at) {
    int32_t code;
    ssize_t size = (ssize_t)(silt_character_end(text, at) - at);
    return utf8proc_iterate((const uint8_t *)text.data + at, size, &code) == size ? code : 0xFFFD;
}

static void append_code(silt_buffer *out, int32_t code) {
    uint8_t bytes[4];
    silt_buffer_append(out, bytes, (size_t)utf8proc_encode_char(code, bytes));
}

static bool is_cased(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static bool is_ignored_by_case(int32_t code) {
    switch (utf8proc_category(code)) {
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_ME:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_SK: return true;
    default: return code == '\'' || code == '.' || code == ':' || code == 0xB7 || code == 0x2019;
    }
}

static bool letter_follows(silt_bytes text, size_t at) {
    while ((at = silt_character_end(text, at)) < text.size)
        if (!is_ignored_by_case(code_at(text, at))) return is_cased(code_at(text, at));
    return false;
}

static void append_capital(silt_buffer *out, int32_t code, bool as_title) {
    int32_t folded[4], simple = as_title ? utf8proc_totitle(code) : utf8proc_toupper(code);
    int boundary = 0;
    ssize_t count = utf8proc_decompose_char(code, folded, 4, UTF8PROC_CASEFOLD, &boundary);
    if (count < 2 || count > 4 || code == DOTTED_CAPITAL_I || code == CAPITAL_SHARP_S ||
        (as_title && utf8proc_category(simple) == UTF8PROC_CATEGORY_LT)) {
        append_code(out, simple);
        return;
    }
    bool after_letter = false;
    for (ssize_t i = 0; i < count; i++) {
        if (as_title && after_letter)
            append_code(out, folded[i] == SMALL_IOTA ? IOTA_BELOW : folded[i]);
        else
            append_code(out, utf8proc_toupper(folded[i]));
        after_letter |= is_cased(folded[i]);
    }
}

static silt_status change_case(silt_row *row) {
    silt_bytes text = row->in[0].bytes;
    bool after_letter = false;
    for (size_t at = 0; at < text.size; at = silt_character_end(text, at)) {
        int32_t code = code_at(text, at);
        if (row->variant == UPPER ||
            (row->variant == TITLE && (at == 0 || text.data[at - 1] == ' '))) {
            append_capital(&row->text, code, row->variant == TITLE);
        } else if (code == CAPITAL_SIGMA && after_letter && !letter_follows(text, at)) {
            append_code(&row->text, FINAL_SIGMA);
        } else {
            append_code(&row->text, utf8proc_tolower(code));
            if (code == DOTTED_CAPITAL_I) append_code(&row->text, DOT_ABOVE);
        }
        if (!is_ignored_by_case(code)) after_letter = is_cased(code);
    }
    return SILT_OK;
}

/* A column that is all ASCII is changed in one pass, and keeps its offsets. */
static silt_status change_ascii_case(const silt_call *call, silt_array **out, silt_error *err) {
    const silt_array *texts = call->in[0];
    size_t first = (size_t)texts->offsets[0], size = (size_t)texts->offsets[texts->length] - first;
    SCOPED(silt_array_drop) silt_array *result = silt_array_alloc(call->node->type, texts->length);
    TRY_ALLOC(result && (result->values = silt_block_alloc(size)));
    const uint8_t *from = texts->values;
    uint8_t *restrict to = result->values, seen = 0;
    uint8_t letter_a = call->node->function->variant == UPPER ? 'a' : 'A';
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = from[first + i];
        seen |= byte;
        to[i] = byte ^ ((uint8_t)(byte - letter_a) < 26 ? 0x20 : 0);
    }
    if (seen & 0x80) return SILT_OK;
    for (size_t i = 0; i <= texts->length; i++)
        result->offsets[i] = texts->offsets[i] - (int32_t)first;
    return silt_call_finish(call, &result, out, err);
}

const silt_function silt_case_functions[] = {
    {"lower", "s>s", change_case, LOWER, SILT_KEEPS_NULLS, NULL, change_ascii_case},
    {"lcase", "s", .means = "lower(a)"},
    {"upper", "s>s", change_case, UPPER, SILT_KEEPS_NULLS, NULL, change_ascii_case},
    {"ucase", "s", .means = "upper(a)"},
    {"initcap", "s>s", change_case, TITLE, SILT_KEEPS_NULLS},
    {0}};
