/* Compresses pages and puts their headers before them. */
#pragma once

#include "parquet/write_layout.h"

/* Zero but for `leaf` and `layout` is ready for use, by one thread at a time. */
typedef struct silt_page_writer {
    const silt_stored_leaf *leaf;
    const silt_parquet_layout *layout;
    size_t uncompressed_size; /* Of all pages so far, with their headers. */
    struct ZSTD_CCtx_s *zstd;
    silt_snappy_history plain_history; /* Of the data pages without a dictionary. */
    silt_buffer header;
} silt_page_writer;

typedef struct silt_page_draft {
    silt_page_type type;
    silt_encoding encoding;
    size_t count; /* Of slots, or of a dictionary's entries. */
    silt_bytes body;
    /* If set, the page goes on with the `rest_size` bytes of this stream. Only for Snappy. */
    silt_bytes snappy_rest;
    size_t rest_size;
} silt_page_draft;

silt_status silt_compression_check(const silt_parquet_options *options, silt_error *err);
silt_codec silt_codec_of(silt_compression compression);
silt_status silt_page_write(silt_page_writer *writer, const silt_page_draft *page, silt_buffer *out,
                            silt_error *err);
void silt_page_writer_release(silt_page_writer *writer);
