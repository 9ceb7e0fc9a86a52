/* Compresses pages. */
#pragma once

#include "parquet/format.h"
#include "parquet/write.h"
#include "parquet/write_snappy.h"

/* Zero but for `options` is ready for use, by one thread at a time. */
typedef struct silt_compressor {
    silt_parquet_options options;
    silt_buffer output;
    struct ZSTD_CCtx_s *zstd;
    bool needs_library; /* Its Snappy did clearly better on an earlier page. */
} silt_compressor;

silt_codec silt_codec_of(silt_compression compression);
/* `out` lasts until the next call, and may be `page` itself. */
silt_status silt_compress_page(silt_compressor *compressor, silt_bytes page, silt_bytes *out,
                               silt_error *err);
/* The same, but quicker where knowing the values helps. */
silt_status silt_compress_plain_page(silt_compressor *compressor, silt_plain_page page,
                                     silt_bytes *out, silt_error *err);
void silt_compressor_release(silt_compressor *compressor);
