/* Takes a checkpoint's actions, and writes them as row groups, a few of which are being encoded
 * while the next is gathered. */
#pragma once

#include "log/checkpoint_schema.h"
#include "parquet/stored_pages.h"

typedef struct silt_checkpoint_sink silt_checkpoint_sink;

/* Borrows `schema`, which is silt_checkpoint_schema's, and writes its columns before `end`. */
silt_status silt_checkpoint_sink_open(silt_store *store, const char *path, silt_put_mode mode,
                                      const silt_type *schema, silt_checkpoint_column end,
                                      silt_checkpoint_sink **out, silt_error *err);
const silt_parquet_layout *silt_checkpoint_sink_layout(const silt_checkpoint_sink *sink);
/* Adds rows that each hold one action of this column. Takes over `page`, which may be NULL. */
silt_status silt_checkpoint_sink_add(silt_checkpoint_sink *sink, silt_checkpoint_column column,
                                     const silt_array *actions, silt_stored_page *page,
                                     silt_error *err);
/* Takes add actions for the end of the file, where they come before those that it holds already. */
silt_status silt_checkpoint_sink_hold(silt_checkpoint_sink *sink, const silt_array *adds,
                                      silt_error *err);
/* Whether a row group of so many rows is about as large as those that the sink makes. */
bool silt_checkpoint_sink_would_copy(size_t rows);
/* Adds a whole row group of actions of this column, as bytes if it can. Borrows the source's column
 * until the sink is finished or dropped. */
silt_status silt_checkpoint_sink_copy(silt_checkpoint_sink *sink, silt_checkpoint_column column,
                                      silt_parquet_source source, size_t rows, silt_error *err);
silt_status silt_checkpoint_sink_finish(silt_checkpoint_sink *sink, silt_parquet_summary *out,
                                        silt_error *err);
/* Removes the file unless it was finished. */
void silt_checkpoint_sink_drop(silt_checkpoint_sink **sink);
