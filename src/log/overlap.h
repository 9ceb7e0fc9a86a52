/* Whether another writer's file may hold rows that an operation would have read. */
#pragma once

#include "log/transaction.h"

/* Judges the adds among `files` by their partition values and statistics. In doubt, it says yes. */
silt_status silt_reading_overlaps(const silt_reading *reading, const silt_metadata *metadata,
                                  const silt_file_action *files, size_t count, bool *out,
                                  silt_error *err);
