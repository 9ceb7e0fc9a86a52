/* What the names in a MERGE mean. All its expressions are bound to one joined schema: the table's
 * columns, the source's, and the two that say where a row of the table lies. */
#pragma once

#include "table/change/merge.h"

enum { SILT_SIDE_TARGET = 1, SILT_SIDE_SOURCE = 2, SILT_SIDE_BOTH = 3 };

typedef struct silt_merge_names {
    silt_scope target, source; /* As the statement found them, before the schema evolved. */
    silt_scope joined;
    size_t source_start, positions_start; /* In `joined`. */
    silt_arena *arena;
} silt_merge_names;

/* Evolves the transaction's schema if the request asks for that, and lays out the joined one. */
silt_status silt_merge_names_make(silt_transaction *transaction, const silt_type *source,
                                  const silt_merge_request *request, silt_arena *arena,
                                  silt_merge_names *out, silt_error *err);

/* Gives a parsed expression with columns of the joined schema for its names, which must be of the
 * `visible` sides. `place` is for messages: "ON". */
silt_status silt_merge_resolve(const silt_merge_names *names, const silt_expr *parsed,
                               unsigned visible, const char *place, const silt_expr **out,
                               silt_error *err);
/* The sides whose columns a resolved or bound expression reads. */
unsigned silt_merge_sides(const silt_merge_names *names, const silt_expr *expr);
/* The left side of an assignment, without the name of the table. */
silt_names silt_merge_assigned_path(const silt_merge_names *names, silt_names target);
