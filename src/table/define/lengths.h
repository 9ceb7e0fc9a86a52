/* The lengths of CHAR and VARCHAR. A schema has such columns as strings, and their declared types
 * as text in the fields' metadata. */
#pragma once

#include "expr/parser.h"

/* NULL for a field that has no CHAR or VARCHAR. */
const char *silt_declared_type(const silt_field *field);

/* The length of a CHAR or VARCHAR, in characters. */
typedef struct silt_length_rule {
    const char *type_name; /* NULL for any other type. */
    size_t length;
} silt_length_rule;

/* That of the next string in a column's declared type. `declared` may be NULL. */
silt_length_rule silt_length_rule_next(silt_parser *declared);

/* A column states the lengths of all the CHAR and VARCHAR inside it in one text, which an edit
 * would put out of step. Spreading gives each string's own field its length; gathering undoes that.
 * Both give false when memory runs out. */
bool silt_lengths_spread(silt_arena *arena, silt_field *column);
bool silt_lengths_gather(silt_arena *arena, silt_field *column);
