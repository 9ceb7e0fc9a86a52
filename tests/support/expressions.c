#include "support/expressions.h"

const silt_expr *expression_parse(fixture *f, const char *text) {
    const silt_expr *parsed = NULL;
    if (silt_expr_parse(text, SILT_DIALECT_SPARK, &f->arena, &parsed, &f->error) != SILT_OK)
        fail_msg("%s: %s", text, f->error.message);
    return parsed;
}

const silt_expr *expression_bind(fixture *f, const silt_type *schema, const char *text) {
    const silt_expr *bound = NULL;
    silt_scope scope = {.schema = schema};
    if (silt_expr_bind(expression_parse(f, text), &scope, &f->arena, &bound, &f->error) != SILT_OK)
        fail_msg("%s: %s", text, f->error.message);
    return bound;
}

const char *expression_values(fixture *f, const silt_array *batch, const char *text) {
    silt_array *values = NULL;
    if (silt_expr_evaluate(expression_bind(f, batch->type, text), batch, &values, &f->error) !=
        SILT_OK)
        fail_msg("%s: %s", text, f->error.message);
    return rows_text(f, rows_keep(f, values));
}

silt_status expression_try(fixture *f, const silt_array *batch, const char *text) {
    const silt_expr *parsed, *bound;
    SCOPED(silt_array_drop) silt_array *values = NULL;
    TRY(silt_expr_parse(text, SILT_DIALECT_SPARK, &f->arena, &parsed, &f->error));
    TRY(silt_expr_bind(parsed, &(silt_scope){.schema = batch->type}, &f->arena, &bound, &f->error));
    return silt_expr_evaluate(bound, batch, &values, &f->error);
}
