/* Reads the rows of one leaf: its values, and the levels that the nodes above it are built from. */
#pragma once

#include "parquet/chunk.h"
#include "parquet/levels.h"

typedef struct silt_leaf_reader {
    silt_chunk_reader chunk;
    bool may_code;
    bool keeps_levels;        /* Must be set in a list. */
    silt_entry_levels levels; /* Of the last read, if they are kept. */
    /* Repetition levels that were decoded to find the end of a row, but belong to later ones. */
    silt_buffer ahead;
    size_t ahead_used;
} silt_leaf_reader;

/* `out` is left alone if the chunk's reader has no conversion. */
silt_status silt_leaf_read(silt_leaf_reader *reader, const silt_rows *rows, silt_array **out,
                           silt_error *err);
void silt_leaf_reader_release(silt_leaf_reader *reader);
