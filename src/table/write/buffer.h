/* The rows of a write that wait for their row group. They stay in the batches that they came in: a
 * partition only lists which are its own. All this is for the thread that runs the write. */
#pragma once

#include "base/interner.h"
#include "table/write/output.h"
#include "table/write/partition.h"

/* The rows of one partition in one segment. */
typedef struct silt_span {
    struct silt_segment *segment;
    struct silt_span *next;      /* Of the same partition. */
    uint32_t first, count;       /* In the segment's order. `count` is 0 once they are encoded. */
    uint32_t pick, picked_first; /* For the wave that takes it: see wave.c. */
} silt_span;

/* A batch of the table's schema. */
typedef struct silt_segment {
    struct silt_segment *before, *after;
    silt_array *batch;
    int32_t *order; /* Rows by partition; NULL if that is how the batch has them. */
    size_t size;    /* In bytes. */
    size_t span_count, live_spans;
    size_t last_wave, last_pick; /* For the newest wave that takes any of it. */
    silt_span spans[];
} silt_segment;

/* Rows of one partition, oldest first. */
typedef struct silt_span_list {
    silt_span *first, *last;
    size_t span_count, row_count, size;
} silt_span_list;

typedef struct silt_partition {
    silt_span_list waiting;
    size_t last_wave; /* The newest that took rows of it, or 0. */
    silt_partition_output output;
} silt_partition;

/* Zero but for `plan` is empty. */
typedef struct silt_write_buffer {
    const silt_write_plan *plan;
    size_t size; /* Of all segments. */
    silt_segment *segments;
    silt_partition **partitions; /* In order of first sight. */
    size_t partition_count;
    silt_interner keys;
    silt_arena arena; /* Also holds the partitions' values, which add actions borrow. */
} silt_write_buffer;

/* Keeps `batch` and takes over the order of `runs`. The segment has a span for each run, which no
 * partition lists yet. NULL when memory runs out. */
silt_segment *silt_write_buffer_hold(silt_write_buffer *buffer, const silt_array *batch,
                                     silt_partition_runs *runs);
/* The partition that a span's rows belong to. `scratch` is only for reuse. */
silt_status silt_write_buffer_partition(silt_write_buffer *buffer, const silt_span *span,
                                        silt_arena *scratch, silt_partition **out, silt_error *err);

/* The span's share of its segment's bytes. */
size_t silt_span_size(const silt_span *span);
void silt_span_list_append(silt_span_list *list, silt_span *span);

/* Lets go of rows that are encoded, and of each segment that has no others. */
void silt_write_buffer_forget(silt_write_buffer *buffer, silt_span_list *list);
/* Copies the rows that still wait out of segments that have others. Nothing may be encoding. */
silt_status silt_write_buffer_compact(silt_write_buffer *buffer, silt_error *err);
/* Also removes the partitions' unfinished files. */
void silt_write_buffer_release(silt_write_buffer *buffer);
