/* The codecs of pages. */
#pragma once

#include "base/common.h"

/* What the libraries keep between pages. Zero is a new one, which serves one thread at a time. */
typedef struct silt_decompressor {
    struct ZSTD_DCtx_s *zstd;
    struct libdeflate_decompressor *gzip;
} silt_decompressor;

/* The most that `size` bytes can grow to; 0 if silt lacks the codec. */
uint64_t silt_decompressed_limit(int32_t codec, size_t size);
/* SILT_CORRUPT unless the input gives exactly `size` bytes, or SILT_NO_MEMORY. */
silt_status silt_decompress(silt_decompressor *state, int32_t codec, silt_bytes input, char *out,
                            size_t size);
void silt_decompressor_release(silt_decompressor *state);
