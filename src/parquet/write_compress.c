#include "parquet/write_compress.h"

#include <snappy-c.h>
#include <zstd.h>

enum {
    TRIAL_SHARE = 24, /* Of a page's bytes, one in so many is compressed both ways. */
    SMALLEST_TRIAL = 4 << 10,
    TOLERATED_PERCENT = 4, /* By which the quick way may come out larger. */
};

silt_codec silt_codec_of(silt_compression compression) {
    return compression == SILT_COMPRESSION_SNAPPY ? SILT_CODEC_SNAPPY
           : compression == SILT_COMPRESSION_ZSTD ? SILT_CODEC_ZSTD
                                                  : SILT_CODEC_NONE;
}

const char *silt_compression_extension(silt_compression compression) {
    return compression == SILT_COMPRESSION_SNAPPY ? ".snappy"
           : compression == SILT_COMPRESSION_ZSTD ? ".zstd"
                                                  : "";
}

static silt_status compress_snappy(silt_compressor *compressor, silt_bytes page, silt_bytes *out,
                                   silt_error *err) {
    size_t size = snappy_max_compressed_length(page.size);
    char *into = silt_buffer_reserve(&compressor->output, size);
    TRY_ALLOC(into && snappy_compress(page.data, page.size, into, &size) == SNAPPY_OK);
    *out = (silt_bytes){into, size};
    return SILT_OK;
}

static silt_status compress_zstd(silt_compressor *compressor, silt_bytes page, silt_bytes *out,
                                 silt_error *err) {
    if (!compressor->zstd) TRY_ALLOC(compressor->zstd = ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(page.size);
    char *into = silt_buffer_reserve(&compressor->output, room);
    TRY_ALLOC(into);
    size_t size = ZSTD_compressCCtx(compressor->zstd, into, room, page.data, page.size,
                                    compressor->options.compression_level);
    TRY_ALLOC(!ZSTD_isError(size)); /* With this much room, nothing else can go wrong. */
    *out = (silt_bytes){into, size};
    return SILT_OK;
}

silt_status silt_compress_page(silt_compressor *compressor, silt_bytes page, silt_bytes *out,
                               silt_error *err) {
    switch (compressor->options.compression) {
    case SILT_COMPRESSION_SNAPPY: return compress_snappy(compressor, page, out, err);
    case SILT_COMPRESSION_ZSTD: return compress_zstd(compressor, page, out, err);
    default: *out = page; return SILT_OK;
    }
}

silt_status silt_compress_plain_page(silt_compressor *compressor, silt_plain_page page,
                                     silt_bytes *out, silt_error *err) {
    size_t values_size = page.bytes.size - page.values_start;
    if (compressor->options.compression != SILT_COMPRESSION_SNAPPY || compressor->needs_library ||
        values_size < 4 * SMALLEST_TRIAL)
        return silt_compress_page(compressor, page.bytes, out, err);

    silt_plain_page trial =
        silt_plain_page_head(page, MAX(values_size / TRIAL_SHARE, SMALLEST_TRIAL));
    TRY(compress_snappy(compressor, trial.bytes, out, err));
    char *into =
        silt_buffer_reserve(&compressor->output, silt_snappy_by_value_room(page.bytes.size));
    TRY_ALLOC(into);
    compressor->needs_library =
        silt_snappy_by_value(trial, into) * 100 > out->size * (100 + TOLERATED_PERCENT);
    if (compressor->needs_library) return compress_snappy(compressor, page.bytes, out, err);
    *out = (silt_bytes){into, silt_snappy_by_value(page, into)};
    return SILT_OK;
}

void silt_compressor_release(silt_compressor *compressor) {
    silt_buffer_release(&compressor->output);
    ZSTD_freeCCtx(MOVE(compressor->zstd));
}
