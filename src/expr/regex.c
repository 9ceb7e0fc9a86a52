/* Java's regular expressions, run by PCRE2. The few places where the two read a pattern differently
 * are translated or refused. */
#include "expr/function.h"

#include "column/select.h"
#include "expr/characters.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define LINE_END "\\n\\r\\x{85}\\x{2028}\\x{2029}"

typedef struct regex {
    silt_buffer source;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
    uint32_t group_count;
} regex;

static void release_regex(regex *r) {
    silt_buffer_release(&r->source);
    pcre2_match_data_free(r->match);
    pcre2_code_free(r->code);
    pcre2_match_context_free(r->limits);
    pcre2_jit_stack_free(r->stack);
    *r = (regex){0};
}

static void free_regex(void *r) {
    release_regex(r);
    free(r);
}

/* Copies the escape at `at`, and gives its end. */
static size_t translate_escape(const char *at, silt_buffer *out) {
    if (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
        silt_buffer_format(out, "\\x{%.4s}", at + 2);
        return 6;
    }
    const char *quote_end = at[1] == 'Q' ? strstr(at, "\\E") : NULL;
    size_t size = quote_end      ? (size_t)(quote_end + 2 - at)
                  : at[1] == 'Q' ? strlen(at)
                                 : 1 + !!at[1];
    silt_buffer_append(out, at, size);
    return size;
}

/* Gives what silt cannot run of a pattern, or NULL. */
static const char *translate(const char *pattern, silt_buffer *out) {
    size_t flags = silt_starts_with(pattern, "(?") ? strspn(pattern + 2, "is") : 0;
    if (flags && pattern[2 + flags] != ')') flags = 0;
    bool dot_matches_all = flags && memchr(pattern + 2, 's', flags);
    bool ignores_case = flags && memchr(pattern + 2, 'i', flags);
    const char *class_start = NULL;
    for (const char *at = pattern; *at; at++) {
        if (ignores_case && *at & 0x80) return "(?i) with letters beyond ASCII";
        if (*at == '\\') {
            at += translate_escape(at, out) - 1;
        } else if (class_start) {
            if (*at == '[' || (*at == '&' && at[1] == '&')) return "a class within a class";
            if (*at == ']' && at > class_start) class_start = NULL;
            silt_buffer_byte(out, *at);
        } else if (*at == '.' && !dot_matches_all) {
            silt_buffer_text(out, "[^" LINE_END "]");
        } else if (*at == '$') {
            silt_buffer_text(out, "(?=(?:\\r\\n|(?!(?<=\\r)\\n)[" LINE_END "])?\\z)");
        } else {
            bool is_option =
                *at == '(' && (at[1] == '*' || (at[1] == '?' && !strchr(":=!<>", at[2])));
            if (is_option && !(flags && at == pattern))
                return "flags other than a leading (?i) or (?s)";
            if (*at == '[') class_start = at + 1 + (at[1] == '^');
            silt_buffer_byte(out, *at);
        }
    }
    return NULL;
}

static silt_status compile(regex *r, silt_bytes pattern, silt_error *err) {
    enum { FIRST_STACK = 32 << 10, MOST_STACK = 16 << 20 };
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_add(&r->source, pattern);
    const char *source = silt_buffer_string(&r->source);
    TRY_ALLOC(!r->source.failed);
    const char *lacking = strlen(source) < pattern.size ? "a NUL" : translate(source, &text);
    if (lacking)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "the regular expression '%.100s' has %s, which silt cannot run as Spark "
                         "does; write it another way",
                         source, lacking);
    int code;
    size_t offset;
    r->code = pcre2_compile((PCRE2_SPTR)silt_buffer_string(&text), text.size,
                            PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C, &code,
                            &offset, NULL);
    TRY_ALLOC(!text.failed);
    if (!r->code) {
        PCRE2_UCHAR reason[120];
        pcre2_get_error_message(code, reason, sizeof reason);
        return silt_fail_as(err, SILT_BAD_VALUE, "INVALID_PARAMETER_VALUE.PATTERN",
                            "the regular expression '%.100s' is not valid (%s); correct it", source,
                            (const char *)reason);
    }
    pcre2_jit_compile(r->code, PCRE2_JIT_COMPLETE); /* Where it fails, matching is only slower. */
    pcre2_pattern_info(r->code, PCRE2_INFO_CAPTURECOUNT, &r->group_count);
    TRY_ALLOC(r->match = pcre2_match_data_create_from_pattern(r->code, NULL));
    TRY_ALLOC(r->limits = pcre2_match_context_create(NULL));
    pcre2_set_heap_limit(r->limits, MOST_STACK >> 10);
    r->stack = pcre2_jit_stack_create(FIRST_STACK, MOST_STACK, NULL);
    pcre2_jit_stack_assign(r->limits, NULL, r->stack);
    return SILT_OK;
}

/* The matches of the second argument in the first. */
typedef struct search {
    silt_row *row;
    regex *regex;
    silt_bytes text;
    size_t start, end; /* Of the last match. */
    size_t next;
    silt_status status;
} search;

static search start_search(silt_row *row) {
    search s = {row, row->state, silt_bytes_between(row->in[0].bytes, 0, row->in[0].bytes.size)};
    row->release_state = free_regex;
    if (!s.regex && !(row->state = s.regex = calloc(1, sizeof(regex)))) {
        s.status = SILT_NO_MEMORY;
    } else if (!s.regex->code ||
               !silt_bytes_equal(silt_buffer_bytes(&s.regex->source), row->in[1].bytes)) {
        release_regex(s.regex);
        s.status = compile(s.regex, row->in[1].bytes, row->err);
    }
    return s;
}

/* False at the end, and after a failure, which stays in `status`. */
static bool find_next(search *s) {
    if (s->status != SILT_OK || s->next > s->text.size) return false;
    int found = pcre2_match(s->regex->code, (PCRE2_SPTR)s->text.data, s->text.size, s->next, 0,
                            s->regex->match, s->regex->limits);
    if (found < 0 && found != PCRE2_ERROR_NOMATCH)
        s->status =
            silt_row_fail(s->row, NULL, "matching takes too many steps; simplify the pattern");
    if (found < 0) return false;
    const size_t *bounds = pcre2_get_ovector_pointer(s->regex->match);
    s->start = bounds[0];
    s->next = s->end = bounds[1];
    if (s->start == s->end) s->next = silt_character_end(s->text, s->end);
    return true;
}

static silt_bytes group_text(const search *s, size_t group) {
    const size_t *bounds = pcre2_get_ovector_pointer(s->regex->match) + 2 * group;
    return bounds[0] == PCRE2_UNSET ? silt_bytes_of("")
                                    : silt_bytes_between(s->text, bounds[0], bounds[1]);
}

static silt_status count_matches(silt_row *row) {
    search s = start_search(row);
    bool wants_one = row->node->type->id == SILT_TYPE_BOOLEAN;
    while (!(wants_one && row->out.integer) && find_next(&s)) row->out.integer++;
    return s.status;
}

/* Gives a group of the first match, or of each match for a result that is an array. */
static silt_status extract(silt_row *row) {
    search s = start_search(row);
    int64_t group = row->count > 2 ? row->in[2].integer : 1;
    while (find_next(&s)) {
        if (group < 0 || group > s.regex->group_count)
            return silt_row_fail(row, "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
                                 "the pattern has no such group; 0 is the whole match");
        if (!row->elements) {
            row->out.bytes = group_text(&s, (size_t)group);
            break;
        }
        silt_builder_bytes(row->elements, group_text(&s, (size_t)group));
    }
    return s.status;
}

/* `$1` is a group, and a backslash makes the next character plain. */
static bool append_replacement(const search *s, silt_bytes text, silt_buffer *out) {
    for (size_t at = 0; at < text.size;) {
        char c = text.data[at++];
        if (c == '\\' && at == text.size) return false;
        if (c != '$') {
            silt_buffer_byte(out, c == '\\' ? text.data[at++] : c);
            continue;
        }
        size_t group = 0, first = at;
        for (; at < text.size && text.data[at] >= '0' && text.data[at] <= '9'; at++) {
            size_t longer = group * 10 + (size_t)(text.data[at] - '0');
            if (longer > s->regex->group_count) break;
            group = longer;
        }
        if (at == first) return false;
        silt_buffer_add(out, group_text(s, group));
    }
    return true;
}

static silt_status replace(silt_row *row) {
    search s = start_search(row);
    size_t copied = 0;
    for (; find_next(&s); copied = s.end) {
        silt_buffer_add(&row->text, silt_bytes_between(s.text, copied, s.start));
        if (!append_replacement(&s, row->in[2].bytes, &row->text))
            return silt_row_fail(
                row, "INVALID_REGEXP_REPLACE",
                "follow $ with the number of a group, or put a backslash before it");
        if (row->text.size > INT32_MAX) return silt_array_too_large(row->err);
    }
    silt_buffer_add(&row->text, silt_bytes_between(s.text, copied, s.text.size));
    return s.status;
}

static silt_status split(silt_row *row) {
    search s = start_search(row);
    int64_t left = row->count > 2 && row->in[2].integer > 0 ? row->in[2].integer : INT64_MAX;
    size_t start = 0;
    while (left > 1 && find_next(&s)) {
        /* An empty match starts no part, nor does an empty pattern end one. */
        if (s.end == 0 || (row->in[1].bytes.size == 0 && s.start == s.text.size)) continue;
        silt_builder_bytes(row->elements, silt_bytes_between(s.text, start, s.start));
        start = s.end;
        left--;
    }
    silt_builder_bytes(row->elements, silt_bytes_between(s.text, start, s.text.size));
    return s.status;
}

static silt_status bind_list(silt_binding *call, silt_error *err) {
    TRY_ALLOC(call->type = silt_array_type(call->arena, silt_type_of(SILT_TYPE_STRING), true));
    return SILT_OK;
}

const silt_function silt_regex_functions[] = {
    {"rlike", "ss>b", count_matches, 0, SILT_KEEPS_NULLS},
    {"regexp", "ss>b", count_matches, 0, SILT_KEEPS_NULLS},
    {"regexp_like", "ss>b", count_matches, 0, SILT_KEEPS_NULLS},
    {"regexp_count", "ss>i", count_matches},
    {"regexp_extract", "ss?i>s", extract},
    {"regexp_extract_all", "ss?i", extract, .bind = bind_list},
    {"regexp_substr", "ss", .means = "nullif(regexp_extract(a, b, 0), '')"},
    {"regexp_replace", "sss>s", replace},
    {"split", "ss?i", split, .bind = bind_list},
    {0}};
