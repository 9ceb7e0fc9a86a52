/* Finds the values that DROP COLUMN left in data files. */
#pragma once

#include "log/snapshot.h"

/* Whether the file stores a column or field that the table no longer has. Reads its footer. */
silt_status silt_holds_dropped_columns(silt_snapshot *table, const silt_file_action *file,
                                       bool *out, silt_error *err);
