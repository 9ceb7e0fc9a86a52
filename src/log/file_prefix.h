/* Random folders, which stand in for partition folders. */
#pragma once

#include "log/actions.h"

enum { SILT_FILE_PREFIX_SIZE = 33 };

/* A new folder name for a file of this table; empty unless columns are mapped or
 * `delta.randomizeFilePrefixes` is set. */
silt_status silt_file_prefix(const silt_metadata *metadata, char out[SILT_FILE_PREFIX_SIZE],
                             silt_error *err);
