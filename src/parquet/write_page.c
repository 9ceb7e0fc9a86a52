#include "parquet/write_page.h"

#include "parquet/write_thrift.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
    LARGEST_PAGE = 1600 << 20, /* Its size must fit 31 bits even if compression adds a quarter. */
};

silt_status silt_compression_check(const silt_parquet_options *options, silt_error *err) {
    int level = options->compression_level;
    if (level == 0) return SILT_OK;
    if (options->compression != SILT_COMPRESSION_ZSTD)
        return silt_fail(err, SILT_INVALID,
                         "only zstd has compression levels; leave the level out");
    if (level < 1 || level > ZSTD_maxCLevel())
        return silt_fail(err, SILT_INVALID, "zstd has no level %d; give 1 to %d", level,
                         ZSTD_maxCLevel());
    return SILT_OK;
}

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

static void write_snappy(silt_page_writer *writer, const silt_page_draft *page, silt_buffer *out) {
    bool is_plain = page->type == SILT_PAGE_DATA && page->encoding == SILT_ENCODING_PLAIN;
    silt_snappy_write(out, page->body,
                      is_plain ? &writer->plain_history : &(silt_snappy_history){0},
                      writer->layout->allowance);
}

/* Appends to `out`; false when memory runs out. */
static bool compress(silt_page_writer *writer, const silt_page_draft *page, silt_buffer *out) {
    silt_bytes body = page->body;
    if (page->snappy_rest.data) {
        silt_snappy_write_prefixed(out, body, page->snappy_rest, page->rest_size);
        return !out->failed;
    }
    switch (writer->layout->options.compression) {
    case SILT_COMPRESSION_NONE: silt_buffer_append(out, body.data, body.size); return !out->failed;
    case SILT_COMPRESSION_SNAPPY: write_snappy(writer, page, out); return !out->failed;
    case SILT_COMPRESSION_ZSTD: break;
    }
    size_t room = ZSTD_compressBound(body.size);
    char *into = silt_buffer_reserve(out, room);
    if (!into || (!writer->zstd && !(writer->zstd = ZSTD_createCCtx()))) return false;
    size_t size = ZSTD_compressCCtx(writer->zstd, into, room, body.data, body.size,
                                    writer->layout->options.compression_level);
    if (ZSTD_isError(size)) return false;
    out->size += size;
    return true;
}

static size_t plain_size(const silt_page_draft *page) { return page->body.size + page->rest_size; }

static void write_header(silt_buffer *out, const silt_page_draft *page, size_t compressed_size,
                         uint32_t checksum) {
    out->size = 0;
    silt_record header = {.out = out};
    silt_record_i32(&header, 1, page->type);
    silt_record_i32(&header, 2, (int32_t)plain_size(page));
    silt_record_i32(&header, 3, (int32_t)compressed_size);
    silt_record_i32(&header, 4, (int32_t)checksum);
    silt_record details = silt_record_open(&header, page->type == SILT_PAGE_DATA ? 5 : 7);
    silt_record_i32(&details, 1, (int32_t)page->count);
    silt_record_i32(&details, 2, page->encoding);
    if (page->type == SILT_PAGE_DATA) {
        silt_record_i32(&details, 3, SILT_ENCODING_RLE);
        silt_record_i32(&details, 4, SILT_ENCODING_RLE);
    }
    silt_record_close(&details);
    silt_record_close(&header);
}

/* The header describes the compressed bytes, so its size is guessed first, and is seldom wrong. */
silt_status silt_page_write(silt_page_writer *writer, const silt_page_draft *page, silt_buffer *out,
                            silt_error *err) {
    if (page->body.size > LARGEST_PAGE || page->count > INT32_MAX)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "a row of column %s is too large for a Parquet page; split it into "
                         "several rows",
                         writer->leaf->name);
    silt_buffer *header = &writer->header;
    write_header(header, page, plain_size(page) - plain_size(page) / 4, INT32_MAX);
    size_t start = out->size, guess = header->size;
    silt_buffer_fill(out, 0, guess);
    TRY_ALLOC(compress(writer, page, out));
    size_t size = out->size - start - guess;
    TRY_ALLOC(!out->failed);
    write_header(header, page, size, libdeflate_crc32(0, out->data + start + guess, size));
    TRY_ALLOC(!header->failed && silt_buffer_reserve(out, header->size));
    char *first = out->data + start;
    if (header->size != guess) memmove(first + header->size, first + guess, size);
    memcpy(first, header->data, header->size);
    out->size = start + header->size + size;
    writer->uncompressed_size += header->size + plain_size(page);
    return SILT_OK;
}

void silt_page_writer_release(silt_page_writer *writer) {
    silt_buffer_release(&writer->header);
    ZSTD_freeCCtx(MOVE(writer->zstd));
}
