/* One leaf's pages in one row group. */
#pragma once

#include "parquet/write_layout.h"

enum { SILT_PAGE_ROWS = 24 << 10 }; /* The most that are encoded as one page. */

typedef struct silt_written_page {
    size_t offset, size; /* Within the data pages, header included. */
    size_t first_row, nan_count;
    silt_page_type type;
    silt_encoding encoding;
    silt_bounds bounds; /* As the file stores them; they count slots for rows. */
} silt_written_page;

/* Zero is an empty chunk. */
typedef struct silt_written_chunk {
    silt_buffer dictionary_page, data_pages; /* A copied chunk is all in `data_pages`. */
    silt_encoding dictionary_encoding;
    size_t uncompressed_size;
    silt_written_page *pages;
    size_t page_count;
    size_t nan_count, summary_null_count;
    silt_bounds bounds; /* Exact; they count slots for rows. */
    /* Of copied pages: strings in `bounds` may only enclose the values; `pages` have no bounds. */
    bool is_inexact, lacks_page_bounds;
    silt_arena arena;
} silt_written_chunk;

struct silt_parquet_group {
    const silt_parquet_layout *layout;
    size_t row_count;
    silt_written_chunk chunks[]; /* One for each leaf. */
};

silt_status silt_chunk_encode(silt_written_chunk *chunk, const silt_stored_leaf *leaf,
                              const silt_parquet_layout *layout, const silt_parquet_part *parts,
                              size_t count, silt_error *err);
void silt_chunk_release(silt_written_chunk *chunk);

/* Encoding rows as they come. */

typedef struct silt_chunk_encoder silt_chunk_encoder;

typedef struct silt_chunk_outlook {
    size_t row_count;
    size_t dictionary_budget; /* In bytes; 0 leaves it to a sample of the first rows. */
    bool only_measures;       /* Finds the chunk's bounds and counts, but writes no bytes. */
} silt_chunk_outlook;

/* NULL when memory runs out. */
silt_chunk_encoder *silt_chunk_encoder_new(silt_written_chunk *chunk, const silt_stored_leaf *leaf,
                                           const silt_parquet_layout *layout,
                                           silt_chunk_outlook outlook);
/* Takes rows of the leaf's top-level column, which may be coded. Only the entries that rows use
 * reach the chunk's dictionary. */
silt_status silt_chunk_encoder_add(silt_chunk_encoder *encoder, const silt_array *rows,
                                   silt_error *err);
/* Before any rows: starts the dictionary with all of `entries`, if they can keep their codes. */
silt_status silt_chunk_encoder_seed(silt_chunk_encoder *encoder, const silt_array *entries,
                                    silt_error *err);
bool silt_chunk_encoder_is_plain(const silt_chunk_encoder *encoder);
/* Whether the dictionary is seeded and has not ended, so that pages of its codes can be copied. */
bool silt_chunk_encoder_keeps_codes(const silt_chunk_encoder *encoder);
/* Adds a whole page, with complete bounds, of a top-level atomic column. */
silt_status silt_chunk_encoder_copy_page(silt_chunk_encoder *encoder, silt_written_page page,
                                         silt_bytes bytes, size_t uncompressed_size,
                                         silt_error *err);
/* Ends a dictionary that is no longer small, unless it makes the chunk smaller. */
silt_status silt_chunk_encoder_review_dictionary(silt_chunk_encoder *encoder, silt_error *err);
silt_status silt_chunk_encoder_finish(silt_chunk_encoder *encoder, silt_error *err);
void silt_chunk_encoder_drop(silt_chunk_encoder **encoder);
