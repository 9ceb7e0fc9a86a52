#include "parquet/pages.h"

#include "base/limits.h"
#include "parquet/thrift.h"

#include <libdeflate.h>

enum {
    LOCAL_PIECE = 64 << 10, /* Stays in the cache until it is decompressed. */
    REMOTE_PIECE = 8 << 20,
    HEADER_GUESS = 256,
    UNQUESTIONED_PAGE_SIZE = 16 << 20 /* Above it, the footer must agree with a page's header. */
};

/* What the window or the file's tail already holds from `offset` on. */
static silt_bytes at_hand(const silt_window *window, uint64_t offset) {
    const silt_parquet_file *file = window->file;
    const silt_buffer *tail = file->whole.size ? &file->whole : &file->tail;
    uint64_t tail_offset = file->size - tail->size;
    if (offset >= tail_offset)
        return (silt_bytes){tail->data + (offset - tail_offset), file->size - offset};
    uint64_t skipped = offset - window->offset;
    if (offset < window->offset || skipped >= window->bytes.size) return silt_bytes_of("");
    return (silt_bytes){window->bytes.data + skipped, window->bytes.size - skipped};
}

silt_status silt_window_fetch(silt_window *window, uint64_t offset, size_t size, silt_bytes *out,
                              silt_error *err) {
    const silt_parquet_file *file = window->file;
    if (offset > file->footer_offset || size > file->footer_offset - offset)
        return silt_parquet_damaged(file, err, "a page lies outside the file");
    *out = at_hand(window, offset);
    if (out->size >= size) return SILT_OK;

    size_t piece = file->store->is_remote ? REMOTE_PIECE : LOCAL_PIECE;
    uint64_t ahead = MIN(offset + MAX(piece, size + HEADER_GUESS), window->useful_end);
    size_t total = MAX(offset + size, ahead) - offset, held = out->size;
    silt_buffer *bytes = &window->bytes;
    if (bytes->data) memmove(bytes->data, out->data, held);
    bytes->size = held;
    window->offset = offset;
    char *room = silt_buffer_reserve(bytes, total - held);
    TRY_ALLOC(room);
    TRY(silt_store_read(file->store, file->path, offset + held, total - held, room, err));
    bytes->size = total;
    *out = silt_buffer_bytes(bytes);
    return SILT_OK;
}

silt_pages silt_pages_of(const silt_parquet_file *file, const silt_parquet_chunk *chunk) {
    uint64_t start = (uint64_t)chunk->pages.offset;
    return (silt_pages){.window = {.file = file, .useful_end = start + (uint64_t)chunk->pages.size},
                        .chunk = chunk,
                        .next = start};
}

/* The headers of dictionary pages and of version 1 start alike. */
static void read_first_version(silt_cursor *in, silt_page_header *out) {
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 1: out->entry_count = silt_thrift_i32(in, field.type); break;
        case 2: out->encoding = silt_thrift_i32(in, field.type); break;
        case 3: out->definition_encoding = silt_thrift_i32(in, field.type); break;
        case 4: out->repetition_encoding = silt_thrift_i32(in, field.type); break;
        default: silt_thrift_skip(in, field.type);
        }
    }
}

static void read_second_version(silt_cursor *in, silt_page_header *out) {
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 1: out->entry_count = silt_thrift_i32(in, field.type); break;
        case 4: out->encoding = silt_thrift_i32(in, field.type); break;
        case 5: out->definition_size = silt_thrift_i32(in, field.type); break;
        case 6: out->repetition_size = silt_thrift_i32(in, field.type); break;
        case 7: out->is_compressed = silt_thrift_bool(in, field.type); break;
        default: silt_thrift_skip(in, field.type);
        }
    }
}

static void read_header(silt_cursor *in, silt_page_header *out) {
    *out = (silt_page_header){.type = -1, .stored_size = -1, .size = -1, .is_compressed = true};
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 1: out->type = silt_thrift_i32(in, field.type); break;
        case 2: out->size = silt_thrift_i32(in, field.type); break;
        case 3: out->stored_size = silt_thrift_i32(in, field.type); break;
        case 4:
            out->checksum = (uint32_t)silt_thrift_i64(in, field.type);
            out->has_checksum = true;
            break;
        case 5:
        case 7:
            if (silt_thrift_enter(in, field.type)) read_first_version(in, out);
            break;
        case 8:
            if (silt_thrift_enter(in, field.type)) read_second_version(in, out);
            break;
        default: silt_thrift_skip(in, field.type);
        }
    }
}

static bool header_is_sound(const silt_page_header *header, const silt_parquet_chunk *chunk) {
    int64_t levels = (int64_t)header->repetition_size + header->definition_size;
    return header->type >= 0 && header->entry_count >= 0 && header->repetition_size >= 0 &&
           header->definition_size >= 0 && levels <= MIN(header->size, header->stored_size) &&
           (levels == 0 || header->type == SILT_PAGE_DATA_V2) &&
           header->size <= MAX(chunk->uncompressed_size, UNQUESTIONED_PAGE_SIZE);
}

silt_status silt_pages_next(silt_pages *pages, silt_page_header *out, silt_error *err) {
    const silt_parquet_file *file = pages->window.file;
    if (pages->next >= file->footer_offset)
        return silt_parquet_damaged(file, err, "a column ends before its last row");
    size_t most = MIN(file->footer_offset - pages->next, SILT_MAX_PAGE_HEADER_SIZE);
    /* A header does not state its length, so fetch more until it decodes. */
    for (size_t size = 1;;) {
        silt_bytes bytes;
        TRY(silt_window_fetch(&pages->window, pages->next, size, &bytes, err));
        bytes.size = MIN(bytes.size, SILT_MAX_PAGE_HEADER_SIZE);
        silt_cursor in = silt_cursor_over(bytes);
        read_header(&in, out);
        if (!in.failed && header_is_sound(out, pages->chunk)) {
            out->body_offset = pages->next + (bytes.size - in.left);
            break;
        }
        if (in.failed && bytes.size >= SILT_MAX_PAGE_HEADER_SIZE)
            return silt_fail(err, SILT_CORRUPT,
                             "'%s' has a page header that is damaged or over %d MiB; restore the "
                             "file, or rewrite it without statistics",
                             file->path, SILT_MAX_PAGE_HEADER_SIZE >> 20);
        if (!in.failed || bytes.size >= most)
            return silt_parquet_damaged(file, err, "a page header cannot be decoded");
        size = MIN(MAX(bytes.size * 4, HEADER_GUESS), most);
    }
    out->is_compressed &= pages->chunk->codec != SILT_CODEC_NONE;
    pages->next = out->body_offset + (uint64_t)out->stored_size;
    return SILT_OK;
}

silt_status silt_page_lacks_memory(const silt_parquet_file *file, size_t size, silt_error *err) {
    return silt_fail(err, SILT_NO_MEMORY,
                     "out of memory for a page of '%s' that claims %zu bytes; allow more memory, "
                     "or restore the file if it is damaged",
                     file->path, size);
}

silt_status silt_pages_fetch(silt_pages *pages, const silt_page_header *header, silt_bytes *out,
                             silt_error *err) {
    size_t size = (size_t)header->stored_size;
    TRY(silt_window_fetch(&pages->window, header->body_offset, size, out, err));
    out->size = size;
    if (header->has_checksum && libdeflate_crc32(0, out->data, size) != header->checksum)
        return silt_parquet_damaged(pages->window.file, err, "a page does not match its checksum");
    return SILT_OK;
}

silt_status silt_pages_load(silt_pages *pages, const silt_page_header *header, char *into,
                            silt_bytes *levels, silt_bytes *rest, silt_error *err) {
    const silt_parquet_file *file = pages->window.file;
    silt_bytes body;
    TRY(silt_pages_fetch(pages, header, &body, err));
    *levels =
        (silt_bytes){body.data, (size_t)header->repetition_size + (size_t)header->definition_size};
    *rest = (silt_bytes){body.data + levels->size, body.size - levels->size};
    if (!header->is_compressed) return SILT_OK;

    int32_t codec = pages->chunk->codec;
    size_t size = (size_t)header->size - levels->size;
    uint64_t limit = silt_decompressed_limit(codec, rest->size);
    if (limit == 0)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%s' is compressed with %s, which silt cannot read; rewrite it with "
                         "Snappy or zstd",
                         file->path, codec == SILT_CODEC_LZO ? "LZO" : "an unknown codec");
    if (size > limit) return silt_parquet_damaged(file, err, "a page claims an impossible size");
    if (!into && !(into = silt_buffer_reserve(&pages->decompressed, size)))
        return silt_page_lacks_memory(file, size, err);
    silt_status status = silt_decompress(&pages->decompressor, codec, *rest, into, size);
    TRY_ALLOC(status != SILT_NO_MEMORY);
    if (status != SILT_OK) return silt_parquet_damaged(file, err, "a page cannot be decompressed");
    *rest = (silt_bytes){into, size};
    return SILT_OK;
}

void silt_pages_release(silt_pages *pages) {
    silt_window_release(&pages->window);
    silt_decompressor_release(&pages->decompressor);
    silt_buffer_release(&pages->decompressed);
}

static silt_page_location read_location(silt_cursor *in) {
    uint64_t values[4] = {0};
    THRIFT_FIELDS(in, field) {
        uint64_t value = (uint64_t)silt_thrift_i64(in, field.type);
        if (field.id < COUNT_OF(values)) values[field.id] = value;
    }
    return (silt_page_location){values[1], values[1] + values[2], values[3]};
}

static bool locations_fit(const silt_parquet_file *file, const silt_parquet_chunk *chunk,
                          const silt_page_location *locations, size_t count) {
    uint64_t end = (uint64_t)chunk->pages.offset;
    for (size_t i = 0; i < count; end = locations[i++].end)
        if (locations[i].offset < end || locations[i].end <= locations[i].offset ||
            locations[i].first_row >= locations[i + 1].first_row)
            return false;
    return locations->first_row == 0 && end <= file->footer_offset;
}

silt_status silt_page_locations_read(const silt_parquet_file *file, const silt_parquet_chunk *chunk,
                                     size_t row_count, silt_page_location **out, size_t *count,
                                     silt_error *err) {
    enum { LEAST_LOCATION = 7 };
    *out = NULL;
    *count = 0;
    if (!chunk->offset_index.offset) return SILT_OK;
    SCOPED(silt_window_release) silt_window window = {.file = file};
    silt_bytes bytes;
    size_t size = (size_t)chunk->offset_index.size;
    TRY(silt_window_fetch(&window, (uint64_t)chunk->offset_index.offset, size, &bytes, err));
    silt_cursor in = silt_cursor_over((silt_bytes){bytes.data, size});
    silt_thrift_field field = {0};
    if (!silt_thrift_next(&in, &field) || field.id != 1) return SILT_OK;
    size_t found = silt_thrift_list(&in, field.type, SILT_THRIFT_STRUCT, LEAST_LOCATION);
    SCOPED(silt_malloc_drop) silt_page_location *locations = calloc(found + 1, sizeof *locations);
    TRY_ALLOC(locations);
    for (size_t i = 0; i < found; i++) locations[i] = read_location(&in);
    locations[found].first_row = row_count;
    if (in.failed || !locations_fit(file, chunk, locations, found)) return SILT_OK;
    *out = MOVE(locations);
    *count = found;
    return SILT_OK;
}
