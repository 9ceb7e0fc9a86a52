/* Facts about a table, as rows with Spark's columns. The streams borrow nothing. */
#pragma once

#include "column/stream.h"
#include "log/snapshot.h"

/* One row. `name` is the table's in the catalog; NULL gives the one in its metadata. */
silt_status silt_describe_detail(silt_snapshot *snapshot, const char *name, silt_stream **out,
                                 silt_error *err);
/* The newest `limit` commits, newest first; all if `limit` is negative. */
silt_status silt_describe_history(silt_snapshot *snapshot, int64_t limit, silt_stream **out,
                                  silt_error *err);
