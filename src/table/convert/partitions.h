/* The partitions that Hive's `name=value` folders stand for. */
#pragma once

#include "table/convert/convert.h"

/* Sets the conversion's partition columns, and the partition values of its adds. */
silt_status silt_convert_read_partitions(silt_conversion *conversion,
                                         const silt_convert_request *request, silt_arena *arena,
                                         silt_error *err);
/* The struct's fields as SQL declares them: "year INT, `home town` STRING". NULL without memory. */
const char *silt_columns_sql(const silt_type *columns, silt_arena *arena);
