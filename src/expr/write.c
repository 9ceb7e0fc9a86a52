/* Expressions as text: SQL that parses back, or the looser form that names a result column. */
#include "expr/function.h"

#include "base/datetime.h"
#include "base/number_text.h"
#include "column/format.h"

#include <ctype.h>

typedef struct writer {
    silt_buffer *out;
    bool as_name;
} writer;

static void write_node(const writer *w, const silt_expr *expr);

static char capital_of(char letter) {
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 32 : letter);
}

static void write_capitals(silt_buffer *out, const char *text) {
    for (; *text; text++) silt_buffer_byte(out, capital_of(*text));
}

static void write_identifier(const writer *w, const char *name) {
    static const char *const keywords[] = {
        "NULL", "TRUE", "FALSE", "NOT",      "CASE",   "INTERVAL", "FROM",
        "AND",  "OR",   "THEN",  "WHERE",    "SELECT", "WHEN",     "ELSE",
        "AS",   "ALL",  "BOTH",  "DISTINCT", "WITH",   "LEADING",  "TRAILING"};
    if (w->as_name)
        silt_buffer_text(w->out, name);
    else if (isdigit((unsigned char)name[0]) ||
             silt_names_find((silt_names){keywords, COUNT_OF(keywords)}, name) >= 0)
        silt_quote_name(w->out, name);
    else
        silt_quote_name_if_needed(w->out, name);
}

static void write_literal(const writer *w, const silt_expr *literal) {
    const silt_type *type = literal->type;
    const silt_value *value = &literal->value;
    if (value->is_null && (w->as_name || type->id == SILT_TYPE_VOID))
        silt_buffer_text(w->out, "NULL");
    else if (!value->is_null && type == &silt_whole_days_type)
        silt_buffer_format(w->out, "INTERVAL '%" PRId64 "' DAY",
                           value->integer / SILT_MICROS_PER_DAY);
    else if (type->id == SILT_TYPE_INTEGER && !value->is_null)
        silt_buffer_integer(w->out, value->integer);
    else if (w->as_name && (type->id <= SILT_TYPE_DECIMAL || type->id == SILT_TYPE_STRING))
        silt_value_write_text(w->out, type, value, NULL);
    else
        silt_value_write_sql(w->out, type, value);
}

static void write_cast(const writer *w, const silt_expr *cast) {
    silt_buffer_text(w->out, cast->cast_mode == SILT_CAST_TRY ? "TRY_CAST(" : "CAST(");
    write_node(w, cast->arguments[0]);
    silt_buffer_text(w->out, " AS ");
    size_t start = w->out->size;
    silt_type_write_sql(w->out, cast->type);
    for (size_t i = start; i < w->out->size && !silt_type_is_nested(cast->type); i++)
        w->out->data[i] = capital_of(w->out->data[i]);
    silt_buffer_byte(w->out, ')');
}

static void write_list(const writer *w, const silt_expr *call, size_t first) {
    for (size_t i = first; i < call->argument_count; i++) {
        if (i > first) silt_buffer_text(w->out, ", ");
        write_node(w, call->arguments[i]);
    }
}

static void write_function(const writer *w, const silt_expr *call) {
    const silt_expr *first = call->argument_count ? call->arguments[0] : NULL;
    bool has_unit =
        (silt_expr_calls(call, "timestampadd") || silt_expr_calls(call, "timestampdiff")) &&
        call->argument_count == 3 && silt_expr_is_text(first) &&
        silt_time_unit_find(first->value.bytes);
    write_identifier(w, call->name);
    silt_buffer_text(w->out, call->distinct ? "(DISTINCT " : "(");
    if (call->star) silt_buffer_byte(w->out, w->as_name ? '1' : '*');
    if (has_unit) silt_buffer_format(w->out, "%.*s, ", BYTES_ARGS(first->value.bytes));
    write_list(w, call, has_unit);
    silt_buffer_byte(w->out, ')');
    if (!call->filter) return;
    silt_buffer_text(w->out, " FILTER (WHERE ");
    write_node(w, call->filter);
    silt_buffer_byte(w->out, ')');
}

static void write_case(const writer *w, const silt_expr *call) {
    silt_buffer_text(w->out, "CASE");
    for (size_t i = 0; i < call->argument_count; i++) {
        bool last = i + 1 == call->argument_count;
        silt_buffer_text(w->out, i % 2 ? " THEN " : last ? " ELSE " : " WHEN ");
        write_node(w, call->arguments[i]);
    }
    silt_buffer_text(w->out, " END");
}

/* In a layout, `$` is the next operand and `@` all that are left. NULL means an infix. */
static const char *operator_layout(const writer *w, const silt_expr *call) {
    static const struct {
        const char *name;
        size_t count;
        const char *sql, *as_name;
    } layouts[] = {{"not", 1, "(NOT $)"},
                   {"negative", 1, "(- $)"},
                   {"positive", 1, "(+ $)"},
                   {"~", 1, "(~$)", "~$"},
                   {"isnull", 1, "($ IS NULL)"},
                   {"isnotnull", 1, "($ IS NOT NULL)"},
                   {"!=", 2, "($ != $)", "(NOT ($ = $))"},
                   {"div", 2, "($ div $)"},
                   {"[]", 2, "$[$]"},
                   {"in", 0, "($ IN (@))"},
                   {"concat", 0, "concat(@)"},
                   {"between", 3, "($ BETWEEN $ AND $)", "between(@)"},
                   {"like", 2, "($ LIKE $)", "$ LIKE $"},
                   {"like", 3, "($ LIKE $ ESCAPE $)", "$ LIKE $ ESCAPE '$'"},
                   {"ilike", 2, "($ ILIKE $)", "ilike(@)"},
                   {"ilike", 3, "($ ILIKE $ ESCAPE $)", "ilike(@)"},
                   {"rlike", 0, "rlike(@)", "RLIKE(@)"}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (silt_expr_calls(call, layouts[i].name) &&
            (!layouts[i].count || layouts[i].count == call->argument_count))
            return w->as_name && layouts[i].as_name ? layouts[i].as_name : layouts[i].sql;
    return NULL;
}

static void write_infix(const writer *w, const silt_expr *call) {
    /* Spark names a chain as the pairs that it parses it into. */
    silt_buffer_fill(w->out, '(', w->as_name ? MAX(call->argument_count, 2) - 1 : 1);
    for (size_t i = 0; i < call->argument_count; i++) {
        if (i > 0) {
            silt_buffer_text(w->out, i > 1 && w->as_name ? ") " : " ");
            write_capitals(w->out, call->name);
            silt_buffer_byte(w->out, ' ');
        }
        write_node(w, call->arguments[i]);
    }
    silt_buffer_byte(w->out, ')');
}

static void write_layout(const writer *w, const silt_expr *call, const char *layout) {
    for (size_t next = 0; *layout; layout++) {
        if (*layout == '$')
            write_node(w, call->arguments[next++]);
        else if (*layout == '@')
            write_list(w, call, next);
        else
            silt_buffer_byte(w->out, *layout);
    }
}

static void write_call(const writer *w, const silt_expr *call) {
    bool is_operator = call->is_operator || !isalpha((unsigned char)call->name[0]) ||
                       silt_expr_calls(call, "and") || silt_expr_calls(call, "or");
    const char *layout = is_operator ? operator_layout(w, call) : NULL;
    if (layout)
        write_layout(w, call, layout);
    else if (!is_operator || call->argument_count == 0)
        write_function(w, call);
    else if (silt_expr_calls(call, "case"))
        write_case(w, call);
    else
        write_infix(w, call);
}

static void write_node(const writer *w, const silt_expr *expr) {
    switch (expr->kind) {
    case SILT_EXPR_LITERAL: write_literal(w, expr); break;
    case SILT_EXPR_COLUMN: write_identifier(w, expr->name); break;
    case SILT_EXPR_CAST: write_cast(w, expr); break;
    case SILT_EXPR_CALL: write_call(w, expr); break;
    case SILT_EXPR_FIELD:
        write_node(w, expr->arguments[0]);
        silt_buffer_byte(w->out, '.');
        write_identifier(w, expr->name);
        break;
    case SILT_EXPR_NAME:
        for (size_t i = 0; i < expr->parts.count; i++) {
            if (i > 0) silt_buffer_byte(w->out, '.');
            write_identifier(w, expr->parts.items[i]);
        }
    }
}

void silt_expr_write_sql(silt_buffer *out, const silt_expr *expr) {
    write_node(&(writer){.out = out}, expr);
}

const char *silt_expr_output_name(const silt_expr *parsed, silt_arena *arena) {
    const silt_expr *inner = parsed;
    while (inner->kind == SILT_EXPR_CAST) inner = inner->arguments[0];
    if (inner->kind == SILT_EXPR_NAME)
        return silt_arena_text(arena, inner->parts.items[inner->parts.count - 1]);
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    write_node(&(writer){.out = &text, .as_name = true}, parsed);
    return silt_buffer_copy(&text, arena);
}

silt_short_text silt_expr_describe(const silt_expr *expr) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_expr_write_sql(&text, expr);
    return silt_short_text_of(silt_buffer_bytes(&text));
}
