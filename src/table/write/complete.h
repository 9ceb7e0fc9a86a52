/* From rows as a writer gives them to rows as the table stores them: conformed, with the defaults,
 * identity values and generated columns that they lack, and checked against the table's rules. */
#pragma once

#include "table/write/write.h"

/* Immutable, so threads may share it. */
typedef struct silt_completer silt_completer;

/* For rows of the schema `from`. Borrows it and the table's. Where columns match by position, too
 * few of them are told apart by their names. */
silt_status silt_completer_new(const silt_type *from, const silt_metadata *metadata,
                               const silt_file_options *options, silt_arena *arena,
                               const silt_completer **out, silt_error *err);
/* `batch` has rows, and `first_row` rows came before it. */
silt_status silt_complete(const silt_completer *completer, const silt_array *batch,
                          int64_t first_row, silt_array **out, silt_error *err);
/* How many of a column's identity values so many rows use up; 0 if the rows bring their own. */
int64_t silt_completer_identity_count(const silt_completer *completer, size_t column, int64_t rows);
