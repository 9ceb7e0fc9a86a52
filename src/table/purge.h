/* Takes the rows that deletion vectors hide out of the data files. */
#pragma once

#include "log/snapshot.h"

/* Rewrites each file that has a vector, in one commit that changes no row. */
silt_status silt_purge_vectors(silt_snapshot *table, const silt_progress *progress,
                               silt_error *err);
