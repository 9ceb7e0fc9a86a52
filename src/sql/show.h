/* What SHOW and DESCRIBE share. */
#pragma once

#include "log/snapshot.h"

/* A table's properties as Spark shows them: sorted, and with its protocol and clustering among
 * them. */
silt_status silt_shown_properties(silt_snapshot *snapshot, silt_arena *arena, silt_properties *out,
                                  silt_error *err);
