#include "text/source.h"

#include <errno.h>
#include <iconv.h>
#define ZLIB_CONST
#include <zlib.h>

enum { LOCAL_PIECE = 256 << 10, REMOTE_PIECE = 8 << 20, GZIP_WINDOW = 16 + MAX_WBITS };
enum { MOST_UTF8_PER_BYTE = 4, NOT_UTF8 = 0xff };

struct silt_text_source {
    const silt_text_file *file;
    uint64_t position;
    bool has_ended;
    bool is_gzip, is_inside_member;
    z_stream gzip;
    silt_buffer packed;
    bool converts;
    iconv_t converter;
    silt_buffer encoded;
};

void silt_text_source_drop(silt_text_source **pointer) {
    silt_text_source *source = MOVE(*pointer);
    if (!source) return;
    if (source->is_gzip) inflateEnd(&source->gzip);
    if (source->converts) iconv_close(source->converter);
    silt_buffer_release(&source->packed);
    silt_buffer_release(&source->encoded);
    free(source);
}

silt_status silt_text_source_open(const silt_text_file *file, const char *encoding,
                                  silt_text_source **out, silt_error *err) {
    SCOPED(silt_text_source_drop) silt_text_source *source = calloc(1, sizeof *source);
    TRY_ALLOC(source);
    source->file = file;
    char magic[2] = "";
    if (file->size >= sizeof magic)
        TRY(silt_store_read(file->store, file->path, 0, sizeof magic, magic, err));
    if (memcmp(magic, "\x1f\x8b", sizeof magic) == 0)
        TRY_ALLOC(source->is_gzip = inflateInit2(&source->gzip, GZIP_WINDOW) == Z_OK);
    if (encoding) {
        /* After a slash, iconv takes orders to drop or change what it cannot read. */
        source->converts = !strchr(encoding, '/') &&
                           (intptr_t)(source->converter = iconv_open("UTF-8", encoding)) != -1;
        if (!source->converts)
            return silt_fail(
                err, SILT_INVALID,
                "there is no encoding '%s'; give one that `iconv --list` shows, such as "
                "windows-1252 or UTF-16",
                encoding);
    }
    *out = MOVE(source);
    return SILT_OK;
}

uint64_t silt_text_source_position(const silt_text_source *source) { return source->position; }

static silt_status read_stored(silt_text_source *source, silt_buffer *out, silt_error *err) {
    const silt_text_file *file = source->file;
    size_t piece = file->store->is_remote ? REMOTE_PIECE : LOCAL_PIECE;
    size_t size = MIN(file->size - source->position, piece);
    char *room = silt_buffer_reserve(out, size);
    TRY_ALLOC(room);
    if (size > 0) TRY(silt_store_read(file->store, file->path, source->position, size, room, err));
    out->size += size;
    source->position += size;
    return SILT_OK;
}

static silt_status read_unpacked(silt_text_source *source, silt_buffer *out, silt_error *err) {
    z_stream *gzip = &source->gzip;
    if (!source->is_gzip) {
        TRY(read_stored(source, out, err));
        source->has_ended = source->position == source->file->size;
        return SILT_OK;
    }
    if (gzip->avail_in == 0) {
        source->packed.size = 0;
        TRY(read_stored(source, &source->packed, err));
        gzip->next_in = (const Bytef *)source->packed.data;
        gzip->avail_in = (uInt)source->packed.size;
        source->has_ended = gzip->avail_in == 0 && !source->is_inside_member;
        if (source->has_ended) return SILT_OK;
    }
    TRY_ALLOC(gzip->next_out = (Bytef *)silt_buffer_reserve(out, LOCAL_PIECE));
    gzip->avail_out = LOCAL_PIECE;
    int result = inflate(gzip, Z_NO_FLUSH);
    out->size += LOCAL_PIECE - gzip->avail_out;
    source->is_inside_member = result != Z_STREAM_END;
    if (result == Z_STREAM_END) result = inflateReset(gzip); /* Another member may follow. */
    TRY_ALLOC(result != Z_MEM_ERROR);
    if (result == Z_OK) return SILT_OK;
    return silt_fail(err, SILT_CORRUPT, "'%s' is damaged or cut short as a gzip file; get it anew",
                     source->file->name);
}

static silt_status read_converted(silt_text_source *source, silt_buffer *out, silt_error *err) {
    silt_buffer *encoded = &source->encoded;
    TRY(read_unpacked(source, encoded, err));
    size_t left = encoded->size, room = left * MOST_UTF8_PER_BYTE + 1;
    char *next = encoded->data, *end = silt_buffer_reserve(out, room);
    TRY_ALLOC(end);
    if (left == 0) return SILT_OK;
    bool is_broken = iconv(source->converter, &next, &left, &end, &room) == (size_t)-1 &&
                     (errno == EILSEQ || source->has_ended);
    out->size = (size_t)(end - out->data);
    memmove(encoded->data, next, left);
    encoded->size = left;
    if (is_broken) silt_buffer_byte(out, NOT_UTF8);
    source->has_ended |= is_broken;
    TRY_ALLOC(!out->failed);
    return SILT_OK;
}

silt_status silt_text_source_fill(silt_text_source *source, silt_buffer *out, size_t size,
                                  bool *has_ended, silt_error *err) {
    while (out->size < size && !source->has_ended)
        TRY((source->converts ? read_converted : read_unpacked)(source, out, err));
    *has_ended = source->has_ended;
    return SILT_OK;
}
