/* Resolves names, types calls and folds constants. */
#include "expr/function.h"

#include "base/system.h"

typedef struct binder {
    silt_arena *arena;
    const silt_scope *scope;
    /* While binding the SQL that a function means: its arguments, and which were read. */
    const silt_binding *call;
    unsigned used;
} binder;

static silt_status bind_node(binder *b, const silt_expr *parsed, const silt_expr **out,
                             silt_error *err);

silt_status silt_expr_fold(const silt_expr **expr, silt_arena *arena, silt_error *err) {
    const silt_expr *node = *expr;
    if (node->kind == SILT_EXPR_LITERAL || node->only_column != SILT_READS_NO_COLUMN ||
        node->is_random || silt_type_is_nested(node->type))
        return SILT_OK;
    SCOPED(silt_array_drop) silt_array *value = NULL;
    silt_error caught;
    silt_status status = silt_evaluate(node, &(silt_rows){.count = 1}, &value, &caught);
    if (status == SILT_BAD_VALUE) return SILT_OK; /* It is an error only if a row reaches it. */
    if (status != SILT_OK) return silt_error_forward(&caught, err);
    TRY_ALLOC(*expr = silt_expr_literal(arena, node->type, silt_array_value(value, 0)));
    return SILT_OK;
}

/* Calls */

static silt_status check_argument_count(const silt_binding *call, silt_error *err) {
    const char *signature = call->function->signature;
    size_t least = strcspn(signature, "?+>"), most = strcspn(signature, "+>");
    bool repeats = signature[most] == '+';
    most -= signature[least] == '?';
    if (call->count >= least && (repeats || call->count <= most)) return SILT_OK;
    silt_error_set(err, SILT_INVALID, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                   "%s was given %zu argument%s; give it %zu", call->function->name, call->count,
                   call->count == 1 ? "" : "s", least);
    if (repeats) silt_error_suffix(err, " or more");
    if (!repeats && most > least) silt_error_suffix(err, " to %zu", most);
    return SILT_INVALID;
}

static silt_status apply_signature(silt_binding *call, silt_error *err) {
    TRY(check_argument_count(call, err));
    const char *letter = call->function->signature;
    for (size_t i = 0; i < call->count; i++) {
        letter += *letter == '?';
        if (call->arguments[i]->is_collated && !(call->function->flags & SILT_ANY_COLLATION))
            return silt_expr_check_comparable(call->arguments[i], call->function->name, err);
        TRY(silt_bind_letter(call, i, *letter, err));
        letter += letter[1] != '+';
    }
    const char *result = strchr(letter, '>');
    call->type = silt_letter_type(result ? result[1] : '*');
    if (result && result[1] == '1') call->type = call->arguments[0]->type;
    return SILT_OK;
}

static silt_status finish_call(const silt_binding *call, const silt_expr **out, silt_error *err) {
    unsigned flags = call->function->flags;
    silt_expr *node = silt_expr_node(call->arena, SILT_EXPR_CALL, call->function->name,
                                     call->arguments, call->count);
    TRY_ALLOC(node);
    if (node->weight > SILT_MAX_EXPRESSION_NODES) return silt_expr_too_deep(err);
    node->function = call->function;
    node->is_operator = flags & SILT_SYNTAX;
    node->type = call->type;
    node->prepared = call->prepared;
    node->zone = call->scope->zone;
    node->nullable = flags & SILT_KEEPS_NULLS ? node->nullable : !(flags & SILT_NEVER_NULL);
    node->can_fail |= !(flags & (SILT_CANNOT_FAIL | SILT_NULL_ON_ERROR));
    node->is_random |= (flags & SILT_RANDOM) != 0;
    node->is_collated = node->is_collated && silt_type_contains(node->type, SILT_TYPE_STRING);
    *out = node;
    return silt_expr_fold(out, call->arena, err);
}

static silt_status bind_function(silt_binding *call, const silt_expr **out, silt_error *err) {
    const silt_function *function = call->function;
    TRY(apply_signature(call, err));
    if (function->bind) TRY(function->bind(call, err));
    if (function->means && !call->result) TRY(silt_bind_meaning(call, function->means, err));
    if (!call->result) return finish_call(call, out, err);
    *out = call->result;
    return SILT_OK;
}

static silt_status find_function(silt_binding *call, const char *name, silt_error *err) {
    if ((call->function = silt_function_find(name))) return SILT_OK;
    const char *likely = silt_names_closest(silt_function_names(call->arena), name);
    silt_error_set(err, SILT_INVALID, "UNRESOLVED_ROUTINE", "silt has no function '%s'; ", name);
    if (likely)
        silt_error_suffix(err, "did you mean '%s'?", likely);
    else
        silt_error_suffix(err, "docs/expressions.md lists those that it has");
    return SILT_INVALID;
}

silt_status silt_bind_call(const silt_binding *outer, const char *name,
                           const silt_expr *const *arguments, size_t count, const silt_expr **out,
                           silt_error *err) {
    silt_binding call = {outer->arena, outer->scope, outer->dialect, .count = count};
    TRY(find_function(&call, name, err));
    TRY_ALLOC(call.arguments = ARENA_NEW(call.arena, const silt_expr *, count));
    for (size_t i = 0; i < count; i++) TRY_ALLOC(call.arguments[i] = arguments[i]);
    return bind_function(&call, out, err);
}

silt_status silt_bind_as(silt_binding *call, const char *name, silt_error *err) {
    return silt_bind_call(call, name, call->arguments, call->count, &call->result, err);
}

silt_status silt_bind_meaning(silt_binding *call, const char *sql, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_expr *parsed;
    TRY(silt_expr_parse(sql, SILT_DIALECT_SPARK, &scratch, &parsed, err));
    return bind_node(&(binder){call->arena, call->scope, call}, parsed, &call->result, err);
}

static silt_status bind_parsed_call(binder *b, const silt_expr *parsed, const silt_expr **out,
                                    silt_error *err) {
    if (silt_expr_is_aggregate(parsed))
        return silt_fail_as(
            err, SILT_INVALID, "UNSUPPORTED_EXPR_FOR_OPERATOR",
            "the aggregate %s cannot stand here; use it in a SELECT list, HAVING or "
            "ORDER BY, and not inside another aggregate",
            silt_expr_describe(parsed).text);
    silt_binding call = {b->arena, b->scope, parsed->dialect, .count = parsed->argument_count};
    TRY(find_function(&call, parsed->name, err));
    if (parsed->distinct || parsed->star || parsed->filter)
        return silt_fail_as(
            err, SILT_INVALID, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
            "%s is not an aggregate; call it without DISTINCT, * or FILTER", parsed->name);
    TRY_ALLOC(call.arguments = ARENA_NEW(b->arena, const silt_expr *, call.count));
    for (size_t i = 0; i < call.count; i++)
        TRY(bind_node(b, parsed->arguments[i], &call.arguments[i], err));
    return bind_function(&call, out, err);
}

/* Names */

static silt_status bind_field(binder *b, const char *name, const silt_expr **operand,
                              silt_error *err) {
    const silt_expr *key = silt_expr_string(b->arena, silt_bytes_of(name));
    if (!silt_type_is_nested((*operand)->type) || (*operand)->type->id == SILT_TYPE_VARIANT)
        return silt_fail_as(err, SILT_INVALID, "INVALID_EXTRACT_BASE_FIELD_TYPE",
                            "%s is of type %s, so it has no field '%s'; if the dot is part of a "
                            "name, put the name in backticks",
                            silt_expr_describe(*operand).text,
                            silt_type_name((*operand)->type).text, name);
    return silt_bind_call(&(silt_binding){b->arena, b->scope}, ".",
                          (const silt_expr *[]){*operand, key}, 2, operand, err);
}

static silt_status bind_parameter(binder *b, const char *name, const silt_expr **out,
                                  silt_error *err) {
    unsigned index = (unsigned)(name[0] - 'a');
    *out = b->call->arguments[index];
    if ((*out)->is_random && b->used >> index & 1)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%s' would compute the random value %s twice; compute it in a subquery",
                         b->call->function->name, silt_expr_describe(*out).text);
    b->used |= 1U << index;
    return SILT_OK;
}

/* How many of the first parts name the table rather than a column. */
static size_t count_qualifiers(const silt_scope *scope, silt_names parts) {
    size_t count = 0;
    while (count + 1 < parts.count && silt_names_find(scope->qualifiers, parts.items[count]) >= 0)
        count++;
    for (size_t i = count; i > 0; i--)
        if (silt_type_find(scope->schema, parts.items[i], 0) >= 0) return i;
    return count && silt_type_find(scope->schema, parts.items[0], 0) >= 0 ? 0 : count;
}

static silt_status bind_name(binder *b, silt_names parts, const silt_expr **out, silt_error *err) {
    static const char *const bare_functions[] = {"current_date", "current_timestamp"};
    if (b->call) return bind_parameter(b, parts.items[0], out, err);
    const silt_type *schema = b->scope->schema;
    ptrdiff_t bare = silt_names_find((silt_names){bare_functions, 2}, parts.items[0]);
    if (bare >= 0 && parts.count == 1 && silt_type_find(schema, parts.items[0], 0) < 0)
        return silt_bind_call(&(silt_binding){b->arena, b->scope}, bare_functions[bare], NULL, 0,
                              out, err);
    size_t first = count_qualifiers(b->scope, parts), position;
    TRY(silt_type_resolve(schema, parts.items[first], &position, err));
    TRY_ALLOC(*out = silt_expr_column(b->arena, schema, position));
    for (size_t i = first + 1; i < parts.count; i++) TRY(bind_field(b, parts.items[i], out, err));
    return SILT_OK;
}

static const silt_type *keep_type(silt_arena *arena, const silt_type *type) {
    return silt_type_is_nested(type) ? silt_type_copy(arena, type) : type;
}

static silt_status bind_literal(binder *b, const silt_expr *parsed, const silt_expr **out,
                                silt_error *err) {
    silt_expr *literal =
        (silt_expr *)silt_expr_literal(b->arena, keep_type(b->arena, parsed->type), parsed->value);
    TRY_ALLOC(literal);
    literal->is_written = true;
    *out = literal;
    return SILT_OK;
}

static silt_status bind_cast(binder *b, const silt_expr *parsed, const silt_expr **out,
                             silt_error *err) {
    const silt_type *type = keep_type(b->arena, parsed->type);
    TRY_ALLOC(type);
    TRY(bind_node(b, parsed->arguments[0], out, err));
    if ((*out)->is_written)
        TRY_ALLOC(*out = silt_expr_literal(b->arena, (*out)->type, (*out)->value));
    return silt_expr_cast(*out, type, parsed->cast_mode, b->scope->zone, b->arena, out, err);
}

static silt_status bind_node(binder *b, const silt_expr *parsed, const silt_expr **out,
                             silt_error *err) {
    switch (parsed->kind) {
    case SILT_EXPR_LITERAL: return bind_literal(b, parsed, out, err);
    case SILT_EXPR_NAME: return bind_name(b, parsed->parts, out, err);
    case SILT_EXPR_CAST: return bind_cast(b, parsed, out, err);
    case SILT_EXPR_CALL: return bind_parsed_call(b, parsed, out, err);
    case SILT_EXPR_FIELD:
        TRY(bind_node(b, parsed->arguments[0], out, err));
        return bind_field(b, parsed->name, out, err);
    case SILT_EXPR_COLUMN: break;
    }
    TRY_ALLOC(*out = silt_expr_column(b->arena, b->scope->schema, parsed->position));
    return SILT_OK;
}

silt_status silt_expr_bind(const silt_expr *parsed, const silt_scope *scope, silt_arena *arena,
                           const silt_expr **out, silt_error *err) {
    silt_scope complete = *scope;
    if (!complete.schema) complete.schema = silt_type_of(SILT_TYPE_STRUCT);
    if (!complete.now_micros && parsed->kind != SILT_EXPR_LITERAL)
        complete.now_micros = silt_now_micros();
    return bind_node(&(binder){arena, &complete}, parsed, out, err);
}

silt_status silt_expr_bind_condition(const silt_expr *parsed, const silt_scope *scope,
                                     silt_arena *arena, const silt_expr **out, silt_error *err) {
    TRY(silt_expr_bind(parsed, scope, arena, out, err));
    const silt_type *type = (*out)->type;
    if (type->id > SILT_TYPE_BOOLEAN)
        return silt_fail_as(
            err, SILT_INVALID, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN",
            "the condition %s is of type %s, not boolean; compare it with something",
            silt_expr_describe(parsed).text, silt_type_name(type).text);
    return silt_expr_cast(*out, silt_type_of(SILT_TYPE_BOOLEAN), SILT_CAST_ANSI, NULL, arena, out,
                          err);
}
