/* Expressions from short text. Any fault fails the test. */
#pragma once

#include "expr/tree.h"
#include "support/rows.h"

const silt_expr *expression_parse(fixture *f, const char *text);
/* `schema` may be NULL. */
const silt_expr *expression_bind(fixture *f, const silt_type *schema, const char *text);
/* The values on a batch, as rows_text shows them. */
const char *expression_values(fixture *f, const silt_array *batch, const char *text);
/* Parses, binds and evaluates, and leaves any failure in `f->error`. */
silt_status expression_try(fixture *f, const silt_array *batch, const char *text);
