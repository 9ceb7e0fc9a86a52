/* Judges a table's layout from its log alone. The streams borrow nothing. */
#pragma once

#include "column/stream.h"
#include "log/snapshot.h"

/* A row of `finding`, `evidence` and `fix`, which is a shell command, for each thing that is wrong.
 * `name` is the table as the fixes are to call it in SQL.
 */
silt_status silt_doctor_findings(silt_snapshot *snapshot, const char *name, silt_stream **out,
                                 silt_error *err);
/* A histogram, as rows of `file_size` and `files`. */
silt_status silt_doctor_sizes(silt_snapshot *snapshot, silt_stream **out, silt_error *err);
/* One row, whose column `html` is a page with the findings and charts. */
silt_status silt_doctor_page(silt_snapshot *snapshot, const char *name, silt_stream **out,
                             silt_error *err);
