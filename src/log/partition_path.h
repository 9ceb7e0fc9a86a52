/* The folders of partitions, named as Spark and Hive name them: `column=value`. */
#pragma once

#include "store/store.h"

/* Writes a folder's name. A NULL or empty value is `__HIVE_DEFAULT_PARTITION__`. */
void silt_partition_folder_write(silt_buffer *out, const char *column, silt_bytes value);

/* Splits a folder's name at its first `=` and decodes both halves into `arena`, each with a NUL
 * after it. Without an `=`, `*column` is NULL. For the null partition, `value->data` is NULL. */
silt_status silt_partition_folder_read(silt_bytes folder, silt_arena *arena, const char **column,
                                       silt_bytes *value, silt_error *err);

/* False for what Spark takes for no data: a name that starts with `_` or `.`, unless it is a
 * partition's folder. */
bool silt_is_data_name(const silt_entry *entry);
