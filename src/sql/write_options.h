/* The options of Spark's DataFrame writer, as INSERT and CREATE TABLE take them. */
#pragma once

#include "expr/expr.h"
#include "table/write/write.h"

/* Puts what the options ask for into `out`, and leaves the rest of it alone. It borrows their text,
 * and `arena`. An unknown option is refused. */
silt_status silt_sql_write_options(silt_properties options, silt_arena *arena,
                                   silt_write_request *out, silt_error *err);
