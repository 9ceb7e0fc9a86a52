/* Fills in the statistics that the log lacks. */
#pragma once

#include "table/write/write.h"

/* Reads each file that lacks some, and adds it again with all, in a commit that changes no row. */
silt_status silt_analyze_table(silt_snapshot *table, const silt_file_options *options,
                               const silt_commit_extras *extras, silt_error *err);
