/* Reads the source of a MERGE, and learns from its keys which rows of the table can matter. */
#pragma once

#include "table/change/merge_plan.h"

/* Adds the columns that the plan needs to `rows`. `*filter`, a parsed condition on the table or
 * NULL, holds for every row that may match or that a clause may change. */
silt_status silt_merge_read_source(const silt_merge_plan *plan, silt_stream *source,
                                   silt_pile *rows, const silt_expr **filter, silt_error *err);
