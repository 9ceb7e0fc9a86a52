/* Changes how a table is partitioned, and nothing else about it. */
#pragma once

#include "table/write/write.h"

/* Streams all rows to new files, in one commit that any other commit of files conflicts with. */
silt_status silt_repartition_table(silt_snapshot *table, silt_names columns,
                                   const silt_file_options *options,
                                   const silt_commit_extras *extras, silt_error *err);
