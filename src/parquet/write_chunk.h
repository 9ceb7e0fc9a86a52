/* One leaf's pages in one row group. */
#pragma once

#include "parquet/write_layout.h"

typedef struct silt_written_page {
    size_t offset, size; /* Within the data pages, header included. */
    size_t first_row, nan_count;
    silt_bounds bounds; /* As the file stores them; they count slots for rows. */
} silt_written_page;

/* Zero is an empty chunk. */
typedef struct silt_written_chunk {
    silt_buffer dictionary_page, data_pages;
    size_t uncompressed_size;
    silt_written_page *pages;
    size_t page_count, coded_page_count; /* The coded ones come first. */
    size_t nan_count, summary_null_count;
    silt_bounds bounds; /* Exact; they count slots for rows. */
    silt_arena arena;
} silt_written_chunk;

struct silt_parquet_group {
    const silt_parquet_layout *layout;
    size_t row_count;
    silt_written_chunk chunks[]; /* One for each leaf. */
};

silt_status silt_chunk_encode(silt_written_chunk *chunk, const silt_stored_leaf *leaf,
                              const silt_parquet_options *options, const silt_parquet_part *parts,
                              size_t count, silt_error *err);
void silt_chunk_release(silt_written_chunk *chunk);
