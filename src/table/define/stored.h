/* The expressions that a table keeps as text: constraints in its properties, and invariants,
 * generated columns and defaults in its fields' metadata. */
#pragma once

#include "expr/parser.h"
#include "log/snapshot.h"

#define SILT_CONSTRAINT_PREFIX "delta.constraints."
#define SILT_INVARIANT_KEY "delta.invariants"
#define SILT_GENERATION_KEY "delta.generationExpression"
#define SILT_DEFAULT_KEY "CURRENT_DEFAULT"

typedef enum silt_stored_kind {
    SILT_STORED_CONSTRAINT,
    SILT_STORED_INVARIANT,
    SILT_STORED_GENERATION,
    SILT_STORED_DEFAULT
} silt_stored_kind;

typedef struct silt_stored {
    silt_stored_kind kind;
    const char *name; /* Of the constraint, or of the field that holds the expression. */
    const char *text;
    const silt_field *field; /* NULL for a constraint. */
    size_t column;           /* The position of a generated column. */
} silt_stored;

/* A field's generation expression or default; its text is NULL if it has none. */
silt_stored silt_stored_of_field(const silt_field *field, silt_stored_kind kind);
/* The property that holds a constraint; NULL when memory runs out. */
const char *silt_constraint_key(silt_arena *arena, const char *name);

/* For a message: `CHECK constraint adult (age >= 18)`. */
typedef struct silt_stored_title {
    char text[600];
} silt_stored_title;
silt_stored_title silt_stored_describe(const silt_stored *stored);

/* All that read columns, which defaults do not. They borrow from `metadata`. */
silt_status silt_stored_list(const silt_metadata *metadata, silt_arena *arena,
                             const silt_stored **out, size_t *count, silt_error *err);
/* Binds a condition, or a column's value with a cast to its type. A failure names it. */
silt_status silt_stored_bind(const silt_stored *stored, const silt_type *schema,
                             const silt_zone *zone, silt_arena *arena, const silt_expr **out,
                             silt_error *err);

bool silt_field_is_generated(const silt_field *field);
bool silt_field_has_default(const silt_field *field);
/* Whether it gets values when rows lack it: it is either of those, or an identity column. */
bool silt_field_is_computed(const silt_field *field);
/* The schema of rows that leave a table: its rules do not follow them to another. NULL when
 * memory runs out, or `schema` is NULL. */
const silt_type *silt_schema_without_rules(silt_arena *arena, const silt_type *schema);
/* What DEFAULT means for a column: a bound expression of its type that reads no column, and is a
 * null if it has no default. */
silt_status silt_field_default(const silt_field *field, const silt_zone *zone, silt_arena *arena,
                               const silt_expr **out, silt_error *err);

/* Refuses a definition whose stored expressions or identity columns Spark would refuse, or that
 * silt could not evaluate. Call it on the new metadata whenever a statement adds one. */
silt_status silt_stored_validate(const silt_metadata *metadata, silt_error *err);
/* Refuses a table with rules that files could break, if they are added without being read. */
silt_status silt_stored_check_none(const silt_metadata *metadata, silt_error *err);
/* Refuses to `action` ("drop", "rename", "change the type of") a field that a stored expression
 * reads, in whole or in part, and names that expression. */
silt_status silt_stored_check_unused(const silt_metadata *metadata, silt_field_path field,
                                     const char *action, silt_error *err);
/* Refuses a new CHECK constraint that is not a deterministic condition, or that rows of the table
 * violate. The caller tells its transaction that it read the whole table. */
silt_status silt_constraint_check_rows(silt_snapshot *snapshot, const char *name, const char *text,
                                       const silt_zone *zone, silt_error *err);
