/* Walks a leaf's chunk from one data page to the next, readying the decoders of each. */
#pragma once

#include "parquet/pages.h"
#include "parquet/unpack.h"
#include "parquet/values.h"

/* The rows that one read wants: those from `first` to `end` whose bit in `keep` is set. */
typedef struct silt_rows {
    size_t first, end;
    const uint8_t *keep; /* Bit 0 is row `first`; NULL keeps all. */
    size_t kept;
} silt_rows;

/* The first wanted row from `row` on, or `end`. */
static inline size_t silt_rows_next(const silt_rows *rows, size_t row) {
    row = MIN(MAX(row, rows->first), rows->end);
    if (!rows->keep) return row;
    return rows->first +
           silt_bitmap_find(rows->keep, row - rows->first, rows->end - rows->first, true);
}

enum { SILT_SHORT_LEVELS = 32 };

typedef struct silt_chunk_reader {
    const silt_parquet_node *leaf;
    const silt_conversion *conversion; /* NULL if only levels are read. */
    size_t row_count;
    silt_pages pages;
    silt_chunk_dictionary dictionary;
    silt_page_location *locations;
    size_t location_count;
    bool looked_for_locations;

    size_t row;          /* How many rows have started. */
    size_t entries_left; /* After the open page. Not kept up once there are `locations`. */

    /* The open page. */
    size_t page_left; /* Entries that the decoders have not given yet. */
    silt_hybrid repetition, definition, codes;
    bool is_coded;
    silt_bytes plain;
    silt_buffer expanded_levels[2], expanded_values, expanded_decimals;
    char short_levels[SILT_SHORT_LEVELS + 64];
} silt_chunk_reader;

void silt_chunk_reader_init(silt_chunk_reader *reader, const silt_parquet_file *file, size_t group,
                            const silt_parquet_node *leaf, const silt_conversion *conversion);
/* Before each read: fetches the offset index if that spares fetching pages. */
silt_status silt_chunk_reader_prepare(silt_chunk_reader *reader, const silt_rows *rows,
                                      silt_error *err);
/* Once the open page is used up, opens the one that holds row `wanted`, and sets `row` to its
 * first. In a list, without `locations`, that is simply the next page. A page whose values are all
 * wanted may be decompressed straight to where `values` would append them. */
silt_status silt_chunk_reader_open_page(silt_chunk_reader *reader, const silt_rows *rows,
                                        size_t wanted, silt_values *values, silt_error *err);
/* Fills `dictionary`, unless that has been done. */
silt_status silt_chunk_reader_need_dictionary(silt_chunk_reader *reader, silt_error *err);
/* May be called again. */
void silt_chunk_reader_release(silt_chunk_reader *reader);
