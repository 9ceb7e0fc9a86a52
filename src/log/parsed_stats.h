/* Statistics that a checkpoint holds as a struct, in `add.stats_parsed`. They become JSON as they
 * are read, so that the rest of silt knows only one form. */
#pragma once

#include "column/array.h"

/* The field, as a table of this schema has it; NULL when memory runs out. An older checkpoint's may
 * have types that no longer fit, and is then left unread. */
const silt_field *silt_parsed_stats_field(silt_arena *arena, const silt_type *table);

/* Gives JSON to the rows of `*stats`, which may be NULL, that have none. */
silt_status silt_parsed_stats_fill_in(silt_array **stats, const silt_array *parsed,
                                      silt_error *err);
