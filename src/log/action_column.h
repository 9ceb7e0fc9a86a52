/* Reading the rows of a checkpoint's file that hold one kind of action. */
#pragma once

#include "parquet/read.h"

/* Rows that only pass through are read in batches that stay in the cache. */
enum { SILT_CHECKPOINT_VISIT_ROWS = 2 << 10 };

/* Gives `visit` each batch of a column, with just the rows that are not null. */
typedef silt_status (*silt_batch_visitor)(void *context, const silt_array *rows, silt_error *err);
silt_status silt_checkpoint_visit(const silt_parquet_file *file, const silt_field *action,
                                  silt_batch_visitor visit, void *context, silt_error *err);

/* The same in steps, for one row group at a time. Threads may each visit another. */
typedef struct silt_action_column {
    const silt_parquet_file *file;
    const silt_parquet_column *whole;
    const silt_parquet_column
        *probe; /* With only one field, which shows the rows; NULL if `whole` has no more. */
} silt_action_column;
silt_status silt_action_column_find(const silt_parquet_file *file, const silt_field *action,
                                    silt_arena *arena, silt_action_column *out, silt_error *err);
silt_status silt_action_column_visit(const silt_action_column *column, size_t group,
                                     silt_batch_visitor visit, void *context, silt_error *err);
/* Whether the footer shows that no row of the group holds the action. */
bool silt_action_column_is_empty(const silt_action_column *column, size_t group);

/* For batches of the caller's choice. Start with `column` and `group`, and the rest zero. */
typedef struct silt_action_reader {
    const silt_action_column *column;
    size_t group;
    silt_parquet_reader *probe, *whole;
} silt_action_reader;
/* Of `count` rows from `first` on, those that are not null; NULL if there is none. */
silt_status silt_action_reader_read(silt_action_reader *reader, size_t first, size_t count,
                                    silt_array **out, silt_error *err);
void silt_action_reader_release(silt_action_reader *reader);

/* The failure where fields differ on which rows hold the action. */
silt_status silt_checkpoint_refuse_uneven(silt_error *err);
