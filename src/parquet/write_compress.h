/* Compresses pages. */
#pragma once

#include "parquet/format.h"
#include "parquet/write.h"

/* Zero but for `options` is ready for use, by one thread at a time. */
typedef struct silt_compressor {
    silt_parquet_options options;
    silt_buffer output;
    struct ZSTD_CCtx_s *zstd;
} silt_compressor;

silt_codec silt_codec_of(silt_compression compression);
/* `out` lasts until the next call, and may be `page` itself. */
silt_status silt_compress_page(silt_compressor *compressor, silt_bytes page, silt_bytes *out,
                               silt_error *err);
void silt_compressor_release(silt_compressor *compressor);
