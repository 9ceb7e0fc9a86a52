/* What a table asks of its rows beyond their types: CHECK constraints, invariants and generated
 * columns. The write path applies them to whole rows; an update needs only the columns it touches.
 */
#pragma once

#include "expr/expr.h"
#include "log/actions.h"

/* Immutable, so threads may share it. */
typedef struct silt_rules silt_rules;

/* Refuses, by name, a stored expression that silt cannot evaluate. Borrows the schema and `zone`.
 */
silt_status silt_rules_new(const silt_metadata *metadata, const silt_zone *zone, silt_arena *arena,
                           const silt_rules **out, silt_error *err);

/* A generated column's value, bound to the table's schema and of the column's type; NULL for any
 * other column. It reads no generated column. */
const silt_expr *silt_rules_generation(const silt_rules *rules, size_t column);

/* An empty partition value is stored as a null, so that is what the rules must see. Replaces plain
 * values of such a column accordingly; call it before anything is generated from them. */
silt_status silt_rules_null_empty(const silt_rules *rules, size_t column, silt_array **values,
                                  silt_error *err);
/* Replaces plain values of a column's type by values fit to be stored, after checking NOT NULL and
 * the lengths of CHAR and VARCHAR. */
silt_status silt_rules_fit_column(const silt_rules *rules, size_t column, silt_array **values,
                                  silt_error *err);
/* Checks whole rows, but trusts the generated columns that `computed` flags. A violation is
 * SILT_BAD_VALUE, and names the rule and the values. */
silt_status silt_rules_check(const silt_rules *rules, const bool *computed, const silt_array *rows,
                             silt_error *err);

/* For an update, `changed` has a flag for each of the table's columns that gets new values. */

/* Sets `used[i]` for each column that silt_rules_check_update needs. */
void silt_rules_mark_inputs(const silt_rules *rules, const bool *changed, bool *used);
/* Fits the changed columns, and checks the rules that read one. `rows` has the table's schema, and
 * its other children may be coded, or NULL where they are no input. */
silt_status silt_rules_check_update(const silt_rules *rules, const bool *changed,
                                    const silt_array *rows, silt_array **out, silt_error *err);

/* Fills an empty buffer with ` with values a = 1, b = 'x'`, for the columns that `shown` flags, or
 * all if it is NULL. */
silt_status silt_rules_show_row(silt_buffer *out, const silt_array *rows, size_t row,
                                const bool *shown, const silt_zone *zone, silt_error *err);
