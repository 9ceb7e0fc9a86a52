/* The grammar of expressions, by precedence climbing. */
#include "expr/literal.h"

#include "base/limits.h"
#include "expr/list.h"

enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_PREDICATE,
    LEVEL_COMPARISON,
    LEVEL_BIT_OR,
    LEVEL_BIT_XOR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN
};

/* A level of the tree can take a bracket and an operator, and each is a level of the parser. */
enum { MAX_PARSER_DEPTH = 3 * SILT_MAX_EXPRESSION_DEPTH };

typedef struct infix {
    const char *words, *name;
    enum level level;
    bool chains; /* A run of them is one call. */
} infix;

static const infix infixes[] = {{"OR", "or", LEVEL_OR, true},
                                {"AND", "and", LEVEL_AND, true},
                                {"=", "=", LEVEL_COMPARISON},
                                {"==", "=", LEVEL_COMPARISON},
                                {"<>", "!=", LEVEL_COMPARISON},
                                {"!=", "!=", LEVEL_COMPARISON},
                                {"<=>", "<=>", LEVEL_COMPARISON},
                                {"> > >", ">>>", LEVEL_SHIFT},
                                {"> >", ">>", LEVEL_SHIFT},
                                {"<<", "<<", LEVEL_SHIFT},
                                {"<", "<", LEVEL_COMPARISON},
                                {"<=", "<=", LEVEL_COMPARISON},
                                {">", ">", LEVEL_COMPARISON},
                                {">=", ">=", LEVEL_COMPARISON},
                                {"!>", "<=", LEVEL_COMPARISON},
                                {"!<", ">=", LEVEL_COMPARISON},
                                {"|", "|", LEVEL_BIT_OR},
                                {"^", "^", LEVEL_BIT_XOR},
                                {"&", "&", LEVEL_BIT_AND},
                                {"+", "+", LEVEL_SUM},
                                {"-", "-", LEVEL_SUM},
                                {"||", "concat", LEVEL_SUM, true},
                                {"*", "*", LEVEL_PRODUCT},
                                {"/", "/", LEVEL_PRODUCT},
                                {"%", "%", LEVEL_PRODUCT},
                                {"DIV", "div", LEVEL_PRODUCT}};

static silt_status parse_level(silt_parser *parser, enum level level, const silt_expr **out,
                               silt_error *err);

static silt_status append(silt_parser *parser, silt_expr_list *to, const silt_expr *item,
                          silt_error *err) {
    TRY_ALLOC(silt_expr_list_add(to, item, parser->arena));
    return SILT_OK;
}

static silt_status append_parsed(silt_parser *parser, silt_expr_list *to, enum level level,
                                 silt_error *err) {
    const silt_expr *item;
    TRY(parse_level(parser, level, &item, err));
    return append(parser, to, item, err);
}

static silt_status checked(const silt_expr *node, const silt_expr **out, silt_error *err) {
    TRY_ALLOC(*out = node);
    return node->height > SILT_MAX_EXPRESSION_DEPTH ? silt_expr_too_deep(err) : SILT_OK;
}

static silt_status make_operator(silt_parser *parser, const char *name,
                                 const silt_expr *const *operands, size_t count,
                                 const silt_expr **out, silt_error *err) {
    silt_expr *node = silt_expr_node(parser->arena, SILT_EXPR_CALL, name, operands, count);
    TRY_ALLOC(node);
    node->is_operator = true;
    node->dialect = parser->dialect;
    return checked(node, out, err);
}

/* These two put an operator around `*operand`. */
static silt_status wrap(silt_parser *parser, const char *name, const silt_expr **operand,
                        silt_error *err) {
    return make_operator(parser, name, operand, 1, operand, err);
}

static silt_status join(silt_parser *parser, const char *name, const silt_expr **operand,
                        const silt_expr *right, silt_error *err) {
    return make_operator(parser, name, (const silt_expr *[]){*operand, right}, 2, operand, err);
}

static silt_status open_bracket(silt_parser *parser, silt_error *err) {
    if (silt_parser_at(parser, "( SELECT") || silt_parser_at(parser, "( WITH"))
        return silt_fail_needs_engine("subqueries in expressions", err);
    return silt_parser_expect(parser, "(", err);
}

static silt_status append_bracketed(silt_parser *parser, silt_expr_list *to, silt_error *err) {
    TRY(open_bracket(parser, err));
    do TRY(append_parsed(parser, to, LEVEL_OR, err));
    while (silt_parser_accept(parser, ","));
    return silt_parser_expect(parser, ")", err);
}

/* Calls */

/* Appends `value` and its name, which is its alias, its column's name, or else its position. */
static silt_status append_field(silt_parser *parser, silt_expr_list *to, const silt_expr *value,
                                silt_error *err) {
    const char *name = value->kind == SILT_EXPR_NAME ? value->parts.items[value->parts.count - 1]
                       : value->kind == SILT_EXPR_FIELD
                           ? value->name
                           : silt_arena_format(parser->arena, "col%zu", to->count / 2 + 1);
    if (silt_parser_accept(parser, "AS") || silt_parser_at_alias(parser))
        TRY(silt_parser_identifier(parser, &name, err));
    TRY_ALLOC(name);
    TRY(append(parser, to, silt_expr_string(parser->arena, silt_bytes_of(name)), err));
    return append(parser, to, value, err);
}

/* `(a)` is `a`, while `(a, b)` and `STRUCT(a)` make structs. */
static silt_status parse_bracketed(silt_parser *parser, bool is_struct, const silt_expr **out,
                                   silt_error *err) {
    silt_expr_list fields = {0};
    TRY(open_bracket(parser, err));
    if (!is_struct || !silt_parser_at(parser, ")")) {
        do {
            TRY(parse_level(parser, LEVEL_OR, out, err));
            if (!is_struct && !fields.count && !silt_parser_at(parser, ",") &&
                !silt_parser_at(parser, "AS"))
                return silt_parser_expect(parser, ")", err);
            TRY(append_field(parser, &fields, *out, err));
        } while (silt_parser_accept(parser, ","));
    }
    TRY(silt_parser_expect(parser, ")", err));
    return checked(silt_expr_call(parser->arena, "named_struct", fields.items, fields.count), out,
                   err);
}

static silt_status parse_cast_type(silt_parser *parser, silt_cast_mode mode,
                                   const silt_expr **operand, silt_error *err) {
    const silt_type *type;
    TRY(silt_parser_type(parser, &type, NULL, err));
    return checked(silt_expr_cast_node(parser->arena, *operand, type, mode), operand, err);
}

static silt_status parse_cast(silt_parser *parser, silt_cast_mode mode, const silt_expr **out,
                              silt_error *err) {
    TRY(parse_level(parser, LEVEL_OR, out, err));
    TRY(silt_parser_expect(parser, "AS", err));
    TRY(parse_cast_type(parser, mode, out, err));
    return silt_parser_expect(parser, ")", err);
}

static silt_status parse_case(silt_parser *parser, const silt_expr **out, silt_error *err) {
    const silt_expr *subject = NULL, *condition;
    silt_expr_list parts = {0};
    if (!silt_parser_at(parser, "WHEN")) TRY(parse_level(parser, LEVEL_OR, &subject, err));
    TRY(silt_parser_expect(parser, "WHEN", err));
    do {
        TRY(parse_level(parser, LEVEL_OR, &condition, err));
        if (subject)
            TRY(make_operator(parser, "=", (const silt_expr *[]){subject, condition}, 2, &condition,
                              err));
        TRY(append(parser, &parts, condition, err));
        TRY(silt_parser_expect(parser, "THEN", err));
        TRY(append_parsed(parser, &parts, LEVEL_OR, err));
    } while (silt_parser_accept(parser, "WHEN"));
    if (silt_parser_accept(parser, "ELSE")) TRY(append_parsed(parser, &parts, LEVEL_OR, err));
    TRY(silt_parser_expect(parser, "END", err));
    return make_operator(parser, "case", parts.items, parts.count, out, err);
}

static silt_status append_word(silt_parser *parser, silt_expr_list *to, silt_error *err) {
    TRY(append(parser, to, silt_expr_string(parser->arena, parser->token.text), err));
    silt_parser_advance(parser);
    silt_parser_advance(parser);
    return SILT_OK;
}

/* TRIM([BOTH | LEADING | TRAILING] [characters] FROM text), as far as FROM. */
static silt_status parse_trim_start(silt_parser *parser, const char **name,
                                    silt_expr_list *arguments, silt_error *err) {
    if (silt_parser_accept(parser, "LEADING"))
        *name = "ltrim";
    else if (silt_parser_accept(parser, "TRAILING"))
        *name = "rtrim";
    else if (!silt_parser_accept(parser, "BOTH") && !silt_parser_at(parser, "FROM"))
        return SILT_OK;
    if (!silt_parser_at(parser, "FROM")) TRY(append_parsed(parser, arguments, LEVEL_OR, err));
    return silt_parser_expect(parser, "FROM", err);
}

/* Reads the keywords that some functions take first; a unit of time becomes a string. */
static silt_status parse_leading_words(silt_parser *parser, const char **name,
                                       silt_expr_list *arguments, silt_error *err) {
    static const char *const unit_functions[][2] = {
        {"timestampadd", "timestampadd"}, {"dateadd", "timestampadd"},
        {"date_add", "timestampadd"},     {"timestampdiff", "timestampdiff"},
        {"datediff", "timestampdiff"},    {"date_diff", "timestampdiff"}};
    if (strcmp(*name, "trim") == 0) return parse_trim_start(parser, name, arguments, err);
    if (parser->token.kind != SILT_TOKEN_WORD) return SILT_OK;
    silt_token next = silt_parser_peek(parser, 1);
    if (strcmp(*name, "extract") == 0 && silt_token_is(next, "FROM"))
        return append_word(parser, arguments, err);
    if (!silt_token_is(next, ",") || !silt_time_unit_find(parser->token.text)) return SILT_OK;
    for (size_t i = 0; i < COUNT_OF(unit_functions); i++) {
        if (strcmp(*name, unit_functions[i][0]) != 0) continue;
        /* With only two arguments, the word is a column, as in date_add(day, 1). */
        silt_parser ahead = *parser;
        size_t commas = 0;
        for (int depth = 0; depth >= 0 && commas < 2 && ahead.token.kind != SILT_TOKEN_END;
             silt_parser_advance(&ahead)) {
            depth += silt_parser_at(&ahead, "(") - silt_parser_at(&ahead, ")");
            commas += depth == 0 && silt_parser_at(&ahead, ",");
        }
        if (commas < 2) break;
        *name = unit_functions[i][1];
        return append_word(parser, arguments, err);
    }
    return SILT_OK;
}

static bool accept_separator(silt_parser *parser, const char *name, size_t count) {
    if (silt_parser_accept(parser, ",")) return true;
    if (strcmp(name, "position") == 0) return count == 1 && silt_parser_accept(parser, "IN");
    if (strcmp(name, "trim") == 0) return count == 1 && silt_parser_accept(parser, "FROM");
    return silt_starts_with(name, "substr") &&
           silt_parser_accept(parser, count == 1 ? "FROM" : "FOR");
}

static silt_status parse_arguments(silt_parser *parser, const char **name,
                                   silt_expr_list *arguments, silt_error *err) {
    if (silt_parser_accept(parser, ")")) return SILT_OK;
    TRY(parse_leading_words(parser, name, arguments, err));
    enum level level = strcmp(*name, "position") == 0 ? LEVEL_COMPARISON : LEVEL_OR;
    do TRY(append_parsed(parser, arguments, level, err));
    while (accept_separator(parser, *name, arguments->count));
    if (silt_parser_at(parser, "->")) return silt_fail_needs_engine("lambda functions", err);
    return silt_parser_accept(parser, ")") ? SILT_OK : silt_parser_fail(parser, "',' or ')'", err);
}

static silt_status parse_call(silt_parser *parser, const char *written, const silt_expr **out,
                              silt_error *err) {
    char *lower = silt_arena_text(parser->arena, written);
    TRY_ALLOC(lower);
    for (char *c = lower; *c; c++) *c = *c >= 'A' && *c <= 'Z' ? (char)(*c | 0x20) : *c;
    const char *name = lower;
    if (strcmp(name, "struct") == 0) return parse_bracketed(parser, true, out, err);
    TRY(open_bracket(parser, err));
    if (strcmp(name, "cast") == 0) return parse_cast(parser, SILT_CAST_ANSI, out, err);
    if (strcmp(name, "try_cast") == 0) return parse_cast(parser, SILT_CAST_TRY, out, err);

    silt_expr_list arguments = {0};
    bool distinct = !silt_parser_accept(parser, "ALL") && silt_parser_accept(parser, "DISTINCT");
    bool star = silt_parser_accept(parser, "* )");
    if (!star) TRY(parse_arguments(parser, &name, &arguments, err));
    silt_expr *call =
        silt_expr_node(parser->arena, SILT_EXPR_CALL, name, arguments.items, arguments.count);
    TRY_ALLOC(call);
    call->distinct = distinct;
    call->star = star;
    if (silt_parser_accept(parser, "FILTER ( WHERE")) {
        TRY(silt_parser_expression(parser, &call->filter, err));
        TRY(silt_parser_expect(parser, ")", err));
        call->height = MAX(call->height, call->filter->height + 1);
    }
    if (silt_parser_at(parser, "OVER")) return silt_fail_needs_engine("window functions", err);
    return checked(call, out, err);
}

/* Operands */

static silt_status parse_primary(silt_parser *parser, const silt_expr **out, silt_error *err) {
    static const char *const reserved[] = {"FROM", "WHERE", "SELECT", "AND", "OR",
                                           "THEN", "WHEN",  "ELSE",   "AS"};
    if (silt_parser_at(parser, "(")) return parse_bracketed(parser, false, out, err);
    if (silt_parser_accept(parser, "CASE")) return parse_case(parser, out, err);
    bool is_name =
        parser->token.kind == SILT_TOKEN_WORD || parser->token.kind == SILT_TOKEN_QUOTED_NAME;
    for (size_t i = 0; i < COUNT_OF(reserved); i++) is_name &= !silt_parser_at(parser, reserved[i]);
    if (!is_name) return silt_parser_fail(parser, "an expression", err);
    silt_names parts;
    TRY(silt_parser_name(parser, &parts, err));
    if (parts.count == 1 && silt_parser_at(parser, "("))
        return parse_call(parser, parts.items[0], out, err);
    return checked(silt_expr_name(parser->arena, parts), out, err);
}

static silt_status parse_variant_step(silt_parser *parser, silt_buffer *path, silt_error *err) {
    const char *name;
    bool in_brackets = silt_parser_accept(parser, "[");
    if (in_brackets && parser->token.kind == SILT_TOKEN_NUMBER) {
        int64_t index;
        TRY(silt_parser_integer(parser, &index, err));
        silt_buffer_format(path, "[%" PRId64 "]", index);
    } else {
        TRY((in_brackets ? silt_parser_string : silt_parser_identifier)(parser, &name, err));
        char quote = strchr(name, '"') ? '\'' : '"';
        silt_buffer_format(path, "[%c%s%c]", quote, name, quote);
    }
    return in_brackets ? silt_parser_expect(parser, "]", err) : SILT_OK;
}

/* What follows the colon of `v:a.b[0]`, as a path for variant_get. */
static silt_status parse_variant_path(silt_parser *parser, const silt_expr **out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer path = {0};
    silt_buffer_byte(&path, '$');
    do TRY(parse_variant_step(parser, &path, err));
    while (silt_parser_accept(parser, ".") || silt_parser_at(parser, "["));
    TRY_ALLOC(!path.failed && (*out = silt_expr_string(parser->arena, silt_buffer_bytes(&path))));
    return SILT_OK;
}

static silt_status parse_suffixes(silt_parser *parser, const silt_expr **operand, silt_error *err) {
    for (;;) {
        if (silt_parser_accept(parser, "[")) {
            const silt_expr *index;
            TRY(parse_level(parser, LEVEL_OR, &index, err));
            TRY(silt_parser_expect(parser, "]", err));
            TRY(join(parser, "[]", operand, index, err));
        } else if (silt_parser_accept(parser, ".")) {
            const char *name;
            TRY(silt_parser_identifier(parser, &name, err));
            TRY(checked(silt_expr_node(parser->arena, SILT_EXPR_FIELD, name, operand, 1), operand,
                        err));
        } else if (silt_parser_accept(parser, "::")) {
            TRY(parse_cast_type(parser, SILT_CAST_ANSI, operand, err));
        } else if (silt_parser_accept(parser, ":")) {
            const silt_expr *path;
            TRY(parse_variant_path(parser, &path, err));
            TRY(checked(silt_expr_call(parser->arena, "variant_get",
                                       (const silt_expr *[]){*operand, path}, 2),
                        operand, err));
        } else if (silt_parser_at(parser, "COLLATE")) {
            return silt_fail(err, SILT_UNSUPPORTED, "silt has no collations; remove COLLATE");
        } else {
            return SILT_OK;
        }
    }
}

static silt_status parse_operand(silt_parser *parser, const silt_expr **out, silt_error *err) {
    static const infix prefixes[] = {{"NOT", "not", LEVEL_NOT},
                                     {"!", "not", LEVEL_NOT},
                                     {"-", "negative", LEVEL_SIGN},
                                     {"+", "positive", LEVEL_SIGN},
                                     {"~", "~", LEVEL_SIGN}};
    TRY(silt_parser_literal(parser, out, err));
    if (*out) return parse_suffixes(parser, out, err);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!silt_parser_accept(parser, prefixes[i].words)) continue;
        TRY(parse_level(parser, prefixes[i].level, out, err));
        return wrap(parser, prefixes[i].name, out, err);
    }
    TRY(parse_primary(parser, out, err));
    return parse_suffixes(parser, out, err);
}

/* Predicates */

static silt_status parse_is(silt_parser *parser, const silt_expr **operand, silt_error *err) {
    bool negated = silt_parser_accept(parser, "NOT");
    const silt_expr *other;
    if (silt_parser_accept(parser, "NULL") || silt_parser_accept(parser, "UNKNOWN"))
        return wrap(parser, negated ? "isnotnull" : "isnull", operand, err);
    if (silt_parser_accept(parser, "DISTINCT FROM")) {
        negated = !negated;
        TRY(parse_level(parser, LEVEL_COMPARISON, &other, err));
    } else if (silt_parser_at(parser, "TRUE") || silt_parser_at(parser, "FALSE")) {
        TRY(silt_parser_literal(parser, &other, err));
    } else {
        return silt_parser_fail(parser, "NULL, TRUE, FALSE or DISTINCT FROM", err);
    }
    TRY(join(parser, "<=>", operand, other, err));
    return negated ? wrap(parser, "not", operand, err) : SILT_OK;
}

/* LIKE ANY (...) and LIKE ALL (...), where NOT applies to each pattern. */
static silt_status parse_like_list(silt_parser *parser, const char *name, bool negated,
                                   const silt_expr **operand, silt_error *err) {
    const char *junction = silt_parser_at(parser, "ALL") ? "and" : "or";
    silt_expr_list tests = {0};
    silt_parser_advance(parser);
    TRY(append_bracketed(parser, &tests, err));
    for (size_t i = 0; i < tests.count; i++) {
        const silt_expr *test = *operand;
        TRY(join(parser, name, &test, tests.items[i], err));
        if (negated) TRY(wrap(parser, "not", &test, err));
        tests.items[i] = test;
    }
    return make_operator(parser, junction, tests.items, tests.count, operand, err);
}

static const char *accept_predicate(silt_parser *parser, bool *negated) {
    static const char *const predicates[][2] = {{"IN", "in"},       {"BETWEEN", "between"},
                                                {"LIKE", "like"},   {"ILIKE", "ilike"},
                                                {"RLIKE", "rlike"}, {"REGEXP", "rlike"}};
    silt_parser after = *parser;
    *negated = silt_parser_accept(&after, "NOT");
    for (size_t i = 0; i < COUNT_OF(predicates); i++) {
        if (!silt_parser_accept(&after, predicates[i][0])) continue;
        *parser = after;
        return predicates[i][1];
    }
    return NULL;
}

static silt_status parse_predicate(silt_parser *parser, const char *name, bool negated,
                                   const silt_expr **operand, silt_error *err) {
    silt_expr_list operands = {0};
    TRY(append(parser, &operands, *operand, err));
    if (strcmp(name, "in") == 0) {
        TRY(append_bracketed(parser, &operands, err));
    } else if (strcmp(name, "between") == 0) {
        TRY(append_parsed(parser, &operands, LEVEL_COMPARISON, err));
        TRY(silt_parser_expect(parser, "AND", err));
        TRY(append_parsed(parser, &operands, LEVEL_COMPARISON, err));
    } else if (silt_parser_at(parser, "ANY (") || silt_parser_at(parser, "SOME (") ||
               silt_parser_at(parser, "ALL (")) {
        return parse_like_list(parser, name, negated, operand, err);
    } else {
        TRY(append_parsed(parser, &operands, LEVEL_COMPARISON, err));
        if (silt_parser_accept(parser, "ESCAPE"))
            TRY(append_parsed(parser, &operands, LEVEL_SIGN, err));
    }
    TRY(make_operator(parser, name, operands.items, operands.count, operand, err));
    return negated ? wrap(parser, "not", operand, err) : SILT_OK;
}

/* Operators */

static const infix *accept_infix(silt_parser *parser, enum level level) {
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        if (!silt_parser_at(parser, infixes[i].words)) continue;
        if (infixes[i].level < level) break;
        silt_parser_accept(parser, infixes[i].words);
        return &infixes[i];
    }
    return NULL;
}

static silt_status parse_infix(silt_parser *parser, const infix *symbol, const silt_expr **operand,
                               silt_error *err) {
    silt_expr_list operands = {0};
    TRY(append(parser, &operands, *operand, err));
    do TRY(append_parsed(parser, &operands, symbol->level + 1, err));
    while (symbol->chains && silt_parser_accept(parser, symbol->words));
    return make_operator(parser, symbol->name, operands.items, operands.count, operand, err);
}

/* Reads operators of `level` and those that bind more tightly. */
static silt_status parse_level(silt_parser *parser, enum level level, const silt_expr **out,
                               silt_error *err) {
    if (++parser->depth > MAX_PARSER_DEPTH) return silt_expr_too_deep(err);
    TRY(parse_operand(parser, out, err));
    while (!silt_parser_at(parser, ",") && !silt_parser_at(parser, ")")) {
        const infix *symbol = accept_infix(parser, level);
        const char *predicate;
        bool negated;
        if (symbol)
            TRY(parse_infix(parser, symbol, out, err));
        else if (level <= LEVEL_PREDICATE && silt_parser_accept(parser, "IS"))
            TRY(parse_is(parser, out, err));
        else if (level <= LEVEL_PREDICATE && (predicate = accept_predicate(parser, &negated)))
            TRY(parse_predicate(parser, predicate, negated, out, err));
        else
            break;
    }
    parser->depth--;
    return SILT_OK;
}

silt_status silt_parser_expression(silt_parser *parser, const silt_expr **out, silt_error *err) {
    int depth = parser->depth;
    silt_status status = parse_level(parser, LEVEL_OR, out, err);
    parser->depth = depth;
    if (status == SILT_OK && (*out)->weight > SILT_MAX_EXPRESSION_NODES)
        return silt_expr_too_deep(err);
    return status;
}

silt_status silt_parser_check_size(size_t size, silt_error *err) {
    if (size <= SILT_MAX_STATEMENT_SIZE) return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED,
                     "the SQL is over %d MiB long; load its values from a file",
                     SILT_MAX_STATEMENT_SIZE >> 20);
}

silt_status silt_expr_parse(const char *text, silt_dialect dialect, silt_arena *arena,
                            const silt_expr **out, silt_error *err) {
    silt_parser parser = silt_parser_start(silt_bytes_of(text), dialect, arena);
    TRY(silt_parser_check_size(parser.text.size, err));
    TRY(silt_parser_expression(&parser, out, err));
    if (parser.token.kind == SILT_TOKEN_END) return SILT_OK;
    return silt_parser_fail(&parser, "an operator, or nothing more", err);
}
