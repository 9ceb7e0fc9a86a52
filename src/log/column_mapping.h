/* Giving columns their ids and physical names, and finding them again after a change. */
#pragma once

#include "log/actions.h"

#define SILT_MAPPING_MODE_KEY "delta.columnMapping.mode"
#define SILT_COLUMN_ID_KEY "delta.columnMapping.id"
#define SILT_PHYSICAL_NAME_KEY "delta.columnMapping.physicalName"

/* Annotates the schema, a clone, as `metadata->mapping` asks, and records the greatest id. Fields
 * keep what they had in `old`, which is NULL for a new table. With `keeps_files`, the columns of an
 * unmapped table keep the names that its files have. */
silt_status silt_mapping_assign(silt_metadata *metadata, const silt_metadata *old, bool keeps_files,
                                silt_arena *arena, silt_error *err);

/* The position of the field of a struct that has this physical name, or -1. */
ptrdiff_t silt_type_find_physical(const silt_type *type, const char *name);
/* Finds in `to` the field at `path` in `from`, by physical name unless `by_name`, and writes the
 * `path.depth` steps to it. False if it is gone. */
bool silt_path_follow(const silt_type *from, silt_field_path path, const silt_type *to,
                      bool by_name, size_t *steps);
/* As SQL reads it: `address.city`. */
void silt_path_write_sql(silt_buffer *out, const silt_type *schema, silt_field_path path);
