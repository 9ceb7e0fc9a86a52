/* The grammar of ALTER TABLE. Results live in the parser's arena. */
#pragma once

#include "expr/parser.h"
#include "table/define/alter.h"

/* What follows the table's name, but for RENAME TO, to the end of the statement. It leaves the
 * alteration's zone, progress and extras zero. */
silt_status silt_alteration_parse(silt_parser *parser, silt_alteration *out, silt_error *err);
/* `CHECK (condition)`, after a constraint's name. It gives the text to store. */
silt_status silt_check_parse(silt_parser *parser, const char **condition, silt_error *err);
/* `(column, ...)`, after CLUSTER BY. */
silt_status silt_cluster_by_parse(silt_parser *parser, silt_column_paths *out, silt_error *err);
/* The same without the brackets. */
silt_status silt_column_paths_parse(silt_parser *parser, silt_column_paths *out, silt_error *err);
