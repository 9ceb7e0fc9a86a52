/* Reading a checkpoint of any kind: classic, in parts, or with sidecars. */
#pragma once

#include "log/action_column.h"
#include "log/action_set.h"
#include "log/checkpoint_schema.h"
#include "log/partition_set.h"
#include "log/snapshot.h"

/* Rows are read in batches of at most so many. */
enum { SILT_CHECKPOINT_BATCH_ROWS = 16 << 10 };

/* An open checkpoint: counted, and immutable. */
typedef struct silt_checkpoint {
    _Atomic size_t references;
    /* Every action that is not in the `add` or `remove` column of a Parquet file. */
    silt_action_set *actions;
    silt_parquet_file **files; /* Its parts and sidecars. */
    size_t file_count;
} silt_checkpoint;

/* `names` are those of its parts. One without protocol or metadata is SILT_CORRUPT. */
silt_status silt_checkpoint_open(silt_store *store, const char *root, silt_names names,
                                 silt_checkpoint **out, silt_error *err);
/* The names of the sidecars that a checkpoint's actions list. Each is in the table's own folder of
 * sidecars, wherever the table was when it was named. */
silt_status silt_checkpoint_sidecars(const silt_action_set *actions, silt_arena *arena,
                                     silt_names *out, silt_error *err);
silt_checkpoint *silt_checkpoint_retain(silt_checkpoint *checkpoint); /* Accepts NULL. */
void silt_checkpoint_drop(silt_checkpoint **checkpoint);

/* Consecutive rows of the `add` column, as Parquet gave them. Where `path` is null, the row is
 * another action's. */
typedef struct silt_add_batch {
    size_t length;
    silt_array *fields[SILT_FIELD_COUNT]; /* NULL for one that is not needed or holds only nulls. */
    uint32_t *partition_numbers;          /* A block. */
    silt_vector_descriptor *vectors;      /* For each row, unless the field is NULL. */
    silt_properties *tags;                /* Likewise. */
    silt_arena vector_arena, tag_arena;   /* Each is filled by its own thread. */
} silt_add_batch;

/* The add actions of a checkpoint: counted, and immutable. */
typedef struct silt_checkpoint_adds {
    _Atomic size_t references;
    silt_arena arena;
    silt_file_detail detail;
    silt_add_batch *batches;
    size_t batch_count;
    silt_partition_set partitions; /* In no fixed order. */
} silt_checkpoint_adds;

silt_status silt_checkpoint_read_adds(const silt_checkpoint *checkpoint,
                                      const silt_metadata *metadata, silt_file_detail detail,
                                      silt_checkpoint_adds **out, silt_error *err);
silt_checkpoint_adds *silt_checkpoint_adds_retain(silt_checkpoint_adds *adds); /* Accepts NULL. */
void silt_checkpoint_adds_drop(silt_checkpoint_adds **adds);

/* Without its partition values. It borrows from the batch. */
silt_file_action silt_add_batch_get(const silt_add_batch *batch, size_t row);

static inline const silt_vector_descriptor *silt_add_batch_vector(const silt_add_batch *batch,
                                                                  size_t row) {
    return batch->vectors && batch->vectors[row].storage ? &batch->vectors[row] : NULL;
}
