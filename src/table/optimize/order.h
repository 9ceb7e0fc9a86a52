/* Decides how OPTIMIZE sorts a table's rows, and refuses what does not suit the table. */
#pragma once

#include "table/optimize/optimize.h"

/* Sets the curve, the columns and the tag of `model`, and the columns' names as JSON. */
silt_status silt_optimize_order(silt_snapshot *table, const silt_optimize_request *request,
                                silt_arena *arena, silt_optimize_task *model, const char **names,
                                silt_error *err);
