/* The SET clause of UPDATE and MERGE: from a row as it is to the row as it will be. */
#pragma once

#include "expr/parser.h"
#include "log/actions.h"

typedef struct silt_assignment {
    silt_names target;      /* A column or a field inside one, perhaps after a name of the table. */
    const silt_expr *value; /* NULL is DEFAULT. */
    bool is_lenient;        /* An atomic value that does not fit becomes null. */
} silt_assignment;

typedef struct silt_assignments {
    const silt_assignment *items;
    size_t count;
} silt_assignments;

/* `a = 1, s.b = DEFAULT`, giving parsed values. */
silt_status silt_parser_assignments(silt_parser *parser, silt_assignments *out, silt_error *err);
/* One assignment from the texts of its two sides. */
silt_status silt_assignment_parse(const char *target, const char *value, silt_dialect dialect,
                                  silt_arena *arena, silt_assignment *out, silt_error *err);

/* Immutable, so threads may share it. */
typedef struct silt_assigner silt_assigner;

/* The values are bound, to a schema that starts with the table's columns and may go on with others.
 * `table` is the scope of the table alone. Values get an ANSI cast, which matches struct fields by
 * name; with `allow_missing_fields`, those that a value lacks keep what they hold. Generated
 * columns that depend on an assigned one are computed anew. */
silt_status silt_assigner_new(const silt_metadata *metadata, const silt_scope *table,
                              silt_assignments bound, bool allow_missing_fields, silt_arena *arena,
                              const silt_assigner **out, silt_error *err);
/* Sets `changed[i]` for each of the table's columns that gets new values. */
void silt_assigner_mark_changed(const silt_assigner *assigner, bool *changed);
/* Whether it sets the column to just this bound value. */
bool silt_assigner_sets(const silt_assigner *assigner, size_t column, const silt_expr *value);
bool silt_assigner_changes(const silt_assigner *assigner, size_t column);
/* Sets `used[i]` for each column that it reads, of the schema that the values are bound to. */
void silt_assigner_mark_inputs(const silt_assigner *assigner, bool *used);
/* Gives rows of the table's schema. Unchanged columns are those of `batch`, which may be NULL where
 * they are no input. */
silt_status silt_assigner_apply(const silt_assigner *assigner, const silt_array *batch,
                                silt_array **out, silt_error *err);
