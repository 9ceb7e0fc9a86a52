#include "parquet/carry_plain.h"

#include "column/select.h"
#include "parquet/carry_chunk.h"
#include "parquet/pages.h"
#include "parquet/write_page.h"
#include "parquet/write_rle.h"

/* Smaller pages compress worse and crowd the index; larger ones are seldom alone in a file. */
enum { SMALLEST_PAGE = 16 << 10, LARGEST_PAGE = 4 << 20, MOST_PAGE_ROWS = 1 << 18 };

typedef struct carrier {
    silt_chunk_encoder *encoder;
    silt_edited_reader *reader;
    silt_pages pages;
    silt_page_writer writer;
    silt_buffer levels, page;
    silt_arena arena;
    size_t next_row, row_count;
} carrier;

static void carrier_release(carrier *self) {
    silt_pages_release(&self->pages);
    silt_page_writer_release(&self->writer);
    silt_buffer_release(&self->levels);
    silt_buffer_release(&self->page);
    silt_arena_release(&self->arena);
}

static bool may_be_copied(const carrier *self, const silt_page_header *header) {
    size_t rows = (size_t)header->entry_count;
    if (header->size < SMALLEST_PAGE || header->size > LARGEST_PAGE || rows > MOST_PAGE_ROWS)
        return false;
    bool can_recast = self->pages.chunk->codec == SILT_CODEC_SNAPPY && header->is_compressed &&
                      header->repetition_size == 0 && header->size > header->definition_size;
    /* Arrow's writers start with a dictionary even where no value repeats. */
    if (header->type == SILT_PAGE_DICTIONARY)
        return can_recast && self->next_row == 0 && rows == self->row_count;
    return header->encoding == SILT_ENCODING_PLAIN &&
           (can_recast || header->type == SILT_PAGE_DATA) &&
           silt_page_is_usual(header, self->reader->source->column->node);
}

static silt_status encode_page(carrier *self, const silt_page_header *header, silt_error *err) {
    if (header->type != SILT_PAGE_DATA && header->type != SILT_PAGE_DATA_V2) return SILT_OK;
    for (size_t end = self->next_row + (size_t)header->entry_count; self->next_row < end;) {
        SCOPED(silt_array_drop) silt_array *rows = NULL;
        TRY(silt_edited_read(self->reader, &self->next_row, end, &rows, err));
        TRY(silt_chunk_encoder_add(self->encoder, rows, err));
    }
    return SILT_OK;
}

/* Whether the rows are just the values of a dictionary page of `size` bytes, in their order. */
static bool is_whole_dictionary(const silt_array *rows, size_t width, size_t size) {
    const silt_array *entries = rows->dictionary;
    if (!entries || rows->null_count || entries->length != rows->length) return false;
    size_t plain_size = rows->length * (width ? width : sizeof(uint32_t));
    if (!width) plain_size += (size_t)(entries->offsets[rows->length] - entries->offsets[0]);
    const int32_t *codes = rows->values;
    int32_t differing = 0;
    for (int32_t i = 0, count = (int32_t)rows->length; i < count; i++) differing |= codes[i] ^ i;
    return !differing && plain_size == size;
}

/* Writes a page of version 1 around the compressed values of a dictionary or of version 2. */
static silt_status recast_page(carrier *self, const silt_page_header *header, silt_bytes *page,
                               size_t *size, silt_error *err) {
    size_t count = (size_t)header->entry_count;
    uint32_t levels_size = (uint32_t)header->definition_size;
    silt_bytes stored;
    TRY(silt_window_fetch(&self->pages.window, header->body_offset, (size_t)header->stored_size,
                          &stored, err));
    silt_buffer *levels = &self->levels;
    levels->size = self->page.size = self->writer.uncompressed_size = 0;
    if (self->writer.leaf->max_definition && header->type == SILT_PAGE_DICTIONARY) {
        silt_rle_write_levels(levels, NULL, count, 1, 1);
    } else if (self->writer.leaf->max_definition) {
        silt_buffer_append(levels, &levels_size, sizeof levels_size);
        silt_buffer_append(levels, stored.data, levels_size);
    }
    TRY_ALLOC(!levels->failed);
    silt_page_draft draft = {SILT_PAGE_DATA,
                             SILT_ENCODING_PLAIN,
                             count,
                             silt_buffer_bytes(levels),
                             {stored.data + levels_size, (size_t)header->stored_size - levels_size},
                             (size_t)header->size - levels_size};
    TRY(silt_page_write(&self->writer, &draft, &self->page, err));
    *page = silt_buffer_bytes(&self->page);
    *size = self->writer.uncompressed_size;
    return SILT_OK;
}

/* Takes as many rows as the page has entries, by its bytes if they hold just these. */
static silt_status carry_page(carrier *self, uint64_t offset, const silt_page_header *header,
                              silt_error *err) {
    size_t count = (size_t)header->entry_count;
    SCOPED(silt_array_drop) silt_array *rows = NULL;
    TRY(silt_parquet_read(self->reader->reader, self->next_row, count, NULL, &rows, err));
    self->next_row += count;
    bool is_dictionary = header->type == SILT_PAGE_DICTIONARY;
    if (is_dictionary ? !is_whole_dictionary(rows, self->writer.leaf->width, (size_t)header->size)
                      : rows->dictionary != NULL)
        return silt_chunk_encoder_add(self->encoder, rows, err);
    silt_written_page page = {.type = SILT_PAGE_DATA, .encoding = SILT_ENCODING_PLAIN};
    TRY(silt_array_bounds(is_dictionary ? rows->dictionary : rows, &self->arena, &page.bounds,
                          err));
    if (page.bounds.may_hold_nan) return silt_chunk_encoder_add(self->encoder, rows, err);

    silt_bytes bytes;
    size_t size = header->body_offset - offset + (size_t)header->size;
    if (header->type != SILT_PAGE_DATA) {
        TRY(recast_page(self, header, &bytes, &size, err));
    } else {
        TRY(silt_window_fetch(&self->pages.window, offset, self->pages.next - offset, &bytes, err));
        bytes.size = self->pages.next - offset;
    }
    page.size = bytes.size;
    return silt_chunk_encoder_copy_page(self->encoder, page, bytes, size, err);
}

silt_status silt_carry_plain_pages(silt_chunk_encoder *encoder, const silt_stored_leaf *leaf,
                                   const silt_parquet_layout *layout, silt_edited_reader *reader,
                                   silt_error *err) {
    const silt_parquet_source *source = reader->source;
    const silt_parquet_column *column = source->column;
    const silt_parquet_chunk *chunk = silt_column_chunk(column, source->group);
    TRY(silt_edited_reader_open(reader, err));
    SCOPED(carrier_release)
    carrier self = {encoder,
                    reader,
                    silt_pages_of(column->file, chunk),
                    {leaf, layout},
                    .row_count = silt_parquet_group_rows(column->file, source->group)};
    while (self.next_row < self.row_count) {
        uint64_t offset = self.pages.next;
        silt_page_header header;
        TRY(silt_pages_next(&self.pages, &header, err));
        if ((size_t)header.entry_count > self.row_count - self.next_row &&
            header.type != SILT_PAGE_DICTIONARY)
            return silt_parquet_damaged(column->file, err,
                                        "a page has more values than its column");
        TRY(may_be_copied(&self, &header) ? carry_page(&self, offset, &header, err)
                                          : encode_page(&self, &header, err));
    }
    return SILT_OK;
}
