/* The definition of a column, as CREATE TABLE and ALTER TABLE give it. */
#pragma once

#include "expr/parser.h"

/* Takes an expression, and gives its text as it was written. */
silt_status silt_parser_stored(silt_parser *parser, const char **out, silt_error *err);
/* `name TYPE` and then, in any order, NOT NULL, COMMENT, DEFAULT, GENERATED ALWAYS AS (...) and
 * GENERATED ... AS IDENTITY, which become the field's metadata. The name has been read. */
silt_status silt_parser_table_column(silt_parser *parser, const char *name, silt_field *out,
                                     silt_error *err);
