#include "parquet/decompress.h"

#include "base/cursor.h"
#include "parquet/format.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

uint64_t silt_decompressed_limit(int32_t codec, size_t size) {
    uint64_t bytes = size + 1;
    switch (codec) {
    case SILT_CODEC_NONE: return bytes;
    case SILT_CODEC_SNAPPY: return bytes * 22;
    case SILT_CODEC_LZ4_HADOOP:
    case SILT_CODEC_LZ4_RAW: return bytes * 255;
    case SILT_CODEC_GZIP: return bytes * 1032;
    case SILT_CODEC_ZSTD: return bytes << 15;
    case SILT_CODEC_BROTLI: return bytes << 22;
    default: return 0;
    }
}

static bool inflate_members(struct libdeflate_decompressor *gzip, silt_bytes input, char *out,
                            size_t size) {
    while (size > 0) {
        size_t used, made;
        if (libdeflate_gzip_decompress_ex(gzip, input.data, input.size, out, size, &used, &made))
            return false;
        input = (silt_bytes){input.data + used, input.size - used};
        out += made;
        size -= made;
    }
    return true;
}

static bool lz4_block(silt_bytes input, char *out, size_t size) {
    return LZ4_decompress_safe(input.data, out, (int)input.size, (int)size) == (int)size;
}

static size_t big_endian_size(silt_cursor *in) {
    return __builtin_bswap32((uint32_t)silt_cursor_little(in, 4));
}

/* Each frame states its size, and then holds blocks that state theirs. */
static bool lz4_hadoop_frames(silt_bytes input, char *out, size_t size) {
    silt_cursor in = silt_cursor_over(input);
    while (size > 0) {
        size_t frame = big_endian_size(&in);
        if (in.failed || frame > size) return false;
        size -= frame;
        while (frame > 0) {
            size_t stored = big_endian_size(&in);
            const char *block = (const char *)silt_cursor_take(&in, stored);
            int made = block ? LZ4_decompress_safe(block, out, (int)stored, (int)frame) : -1;
            if (made < 0) return false;
            out += made;
            frame -= (size_t)made;
        }
    }
    return true;
}

silt_status silt_decompress(silt_decompressor *state, int32_t codec, silt_bytes input, char *out,
                            size_t size) {
    size_t made = size;
    bool valid = false;
    if (size == 0) return SILT_OK;
    switch (codec) {
    case SILT_CODEC_SNAPPY:
        valid = snappy_uncompress(input.data, input.size, out, &made) == SNAPPY_OK;
        break;
    case SILT_CODEC_GZIP:
        if (!state->gzip && !(state->gzip = libdeflate_alloc_decompressor())) return SILT_NO_MEMORY;
        valid = inflate_members(state->gzip, input, out, size);
        break;
    case SILT_CODEC_BROTLI:
        valid = BrotliDecoderDecompress(input.size, (const uint8_t *)input.data, &made,
                                        (uint8_t *)out) == BROTLI_DECODER_RESULT_SUCCESS;
        break;
    case SILT_CODEC_ZSTD:
        if (!state->zstd && !(state->zstd = ZSTD_createDCtx())) return SILT_NO_MEMORY;
        made = ZSTD_decompressDCtx(state->zstd, out, size, input.data, input.size);
        valid = !ZSTD_isError(made);
        break;
    case SILT_CODEC_LZ4_HADOOP: /* Old versions of Arrow wrote bare blocks under this number. */
        valid = lz4_hadoop_frames(input, out, size) || lz4_block(input, out, size);
        break;
    case SILT_CODEC_LZ4_RAW: valid = lz4_block(input, out, size); break;
    }
    return valid && made == size ? SILT_OK : SILT_CORRUPT;
}

void silt_decompressor_release(silt_decompressor *state) {
    ZSTD_freeDCtx(state->zstd);
    libdeflate_free_decompressor(state->gzip);
    *state = (silt_decompressor){0};
}
