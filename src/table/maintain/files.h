/* A snapshot's files, described as rows. */
#pragma once

#include "column/stream.h"
#include "log/snapshot.h"

#include <silt/table.h>

/* Reports on the files at these positions of the snapshot's list. The stream borrows nothing. */
silt_status silt_files_report(silt_snapshot *snapshot, silt_file_report report,
                              const uint32_t *positions, size_t count, silt_stream **out,
                              silt_error *err);
