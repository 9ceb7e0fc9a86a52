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

/* In the rest, `changed` has a flag for each of the table's columns that the writer gave values
 * for. */

/* Sets `used[i]` for each column that silt_rules_check needs. */
void silt_rules_mark_inputs(const silt_rules *rules, const bool *changed, bool *used);
/* Checks the rules that read a changed column, on rows of the table's schema whose other children
 * may be NULL. A violation is SILT_BAD_VALUE, and names the rule and the values. */
silt_status silt_rules_check(const silt_rules *rules, const bool *changed, const silt_array *rows,
                             silt_error *err);
/* The same after NOT NULL and the lengths of CHAR and VARCHAR, for the rows of an update. Changed
 * columns are plain arrays; `*out` has them fit to be stored, and the others as they were. */
silt_status silt_rules_check_update(const silt_rules *rules, const bool *changed,
                                    const silt_array *rows, silt_array **out, silt_error *err);
