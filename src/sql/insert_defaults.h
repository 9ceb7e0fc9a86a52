/* The keyword DEFAULT in the VALUES of an INSERT. */
#pragma once

#include "sql/select.h"

/* Replaces each DEFAULT in `*query`, whose rows go to `*columns`, by that column's. A generated or
 * identity column that is DEFAULT throughout is taken out of both, for the write to compute. */
silt_status silt_insert_resolve_defaults(silt_arena *arena, const silt_query **query,
                                         const silt_type **columns, silt_error *err);
