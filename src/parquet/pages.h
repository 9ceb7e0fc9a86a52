/* Fetches, checks and decompresses the pages of a column chunk. All bytes given out are followed by
 * the padding of a block. */
#pragma once

#include "parquet/decompress.h"
#include "parquet/metadata.h"

/* The part of a file that was last fetched. Start with `file`, and the rest zero. */
typedef struct silt_window {
    const silt_parquet_file *file;
    silt_buffer bytes;
    uint64_t offset;
    uint64_t useful_end; /* A fetch may read ahead up to here. */
} silt_window;

/* Gives the bytes that are at hand from `offset` on, at least `size` of them. They last until the
 * next fetch. */
silt_status silt_window_fetch(silt_window *window, uint64_t offset, size_t size, silt_bytes *out,
                              silt_error *err);
static inline void silt_window_release(silt_window *window) { silt_buffer_release(&window->bytes); }

typedef struct silt_page_header {
    int32_t type, encoding, entry_count;
    int32_t stored_size, size;                        /* Before and after decompression. */
    int32_t repetition_encoding, definition_encoding; /* Of version 1. */
    int32_t repetition_size, definition_size;         /* Of version 2, which stores levels bare. */
    bool is_compressed, has_checksum;
    uint32_t checksum;
    uint64_t body_offset;
} silt_page_header;

typedef struct silt_pages {
    silt_window window;
    const silt_parquet_chunk *chunk;
    uint64_t next; /* The offset of the next header. */
    silt_decompressor decompressor;
    silt_buffer decompressed;
} silt_pages;

silt_pages silt_pages_of(const silt_parquet_file *file, const silt_parquet_chunk *chunk);
/* Reads a header and moves past its page. */
silt_status silt_pages_next(silt_pages *pages, silt_page_header *out, silt_error *err);
/* The body as it is stored, checked against its checksum if it has one. */
silt_status silt_pages_fetch(silt_pages *pages, const silt_page_header *header, silt_bytes *out,
                             silt_error *err);
/* Gives the levels that version 2 stores bare, and the rest of the page decompressed: at `into`, or
 * if that is NULL or the page is not compressed, in memory that lasts until the next call. */
silt_status silt_pages_load(silt_pages *pages, const silt_page_header *header, char *into,
                            silt_bytes *levels, silt_bytes *rest, silt_error *err);
/* Strong compression can hide from every check that a page's size is false. */
silt_status silt_page_lacks_memory(const silt_parquet_file *file, size_t size, silt_error *err);
/* Frees the buffers; the pages can still be read. */
void silt_pages_release(silt_pages *pages);

typedef struct silt_page_location {
    uint64_t offset, end;
    size_t first_row;
} silt_page_location;

/* One location for each data page, and one more whose `first_row` ends the group. `count` is 0 if
 * there is no offset index, or none that fits the chunk. The caller frees `*out`. */
silt_status silt_page_locations_read(const silt_parquet_file *file, const silt_parquet_chunk *chunk,
                                     size_t row_count, silt_page_location **out, size_t *count,
                                     silt_error *err);
