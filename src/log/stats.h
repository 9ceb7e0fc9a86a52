/* The statistics of an add action. */
#pragma once

#include "column/bounds.h"
#include "log/actions.h"

/* The leaves of the schema that get statistics, in schema order. */
silt_status silt_stats_columns(const silt_metadata *metadata, silt_arena *arena,
                               const silt_field_path **columns, size_t *count, silt_error *err);

/* Sets `action->stats`, and the tag that vouches for its floats if none may hold NaN. `bounds` has
 * an entry for each of `columns`; those of integers, floats and dates must be exact or absent. */
silt_status silt_stats_write(const silt_metadata *metadata, const silt_field_path *columns,
                             const silt_bounds *bounds, size_t count, int64_t row_count,
                             silt_arena *arena, silt_file_action *action, silt_error *err);

/* Gives trusted bounds for each of `columns`, and the file's physical row count or -1. What is
 * missing or unreadable is unknown; only a lack of memory fails. `scratch` holds the strings. */
silt_status silt_stats_read(const silt_file_action *action, const silt_type *schema,
                            const silt_field_path *columns, size_t count, silt_arena *scratch,
                            silt_bounds *bounds, int64_t *row_count, silt_error *err);

/* Makes the statistics hold after more of the file's `row_count` physical rows are deleted. */
silt_status silt_stats_widen(silt_file_action *action, int64_t row_count, silt_arena *arena,
                             silt_error *err);

/* Makes `delta.dataSkippingStatsColumns` follow the columns of `old` that were renamed or dropped.
 */
silt_status silt_stats_follow_columns(const silt_metadata *old, bool by_name, silt_arena *arena,
                                      silt_metadata *metadata, silt_error *err);
/* Refuses a `delta.dataSkippingStatsColumns` that names anything but data columns. */
silt_status silt_stats_check_columns(const silt_metadata *metadata, silt_error *err);

/* Whether the log holds bounds for this type. */
static inline bool silt_stats_has_bounds(const silt_type *type) {
    return silt_type_is_numeric(type) || silt_type_is_timestamp(type) ||
           type->id == SILT_TYPE_DATE || type->id == SILT_TYPE_STRING;
}

/* Writes a value of such a type, or a boolean, as JSON. False, with nothing written, for one that
 * not every reader could parse: NaN, an infinity, a year beyond 1 to 9999. */
bool silt_stats_write_value(silt_buffer *out, const silt_type *type, const silt_value *value);
