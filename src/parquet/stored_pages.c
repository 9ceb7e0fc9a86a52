#include "parquet/stored_pages.h"

#include "base/block.h"
#include "parquet/carry_chunk.h"

#include <snappy-c.h>

/* Smaller pages save little; the rows of larger ones would not stay in the cache. */
enum { SMALLEST_PAGE = 64 << 10, LARGEST_PAGE = 4 << 20 };

struct silt_page_finder {
    const silt_stored_leaf *leaf;
    const silt_parquet_node *node;
    silt_pages pages;
    size_t next_row, row_count;
};

static bool is_plain_page(const silt_page_header *header, const silt_parquet_node *leaf) {
    return header->type == SILT_PAGE_DATA && header->encoding == SILT_ENCODING_PLAIN &&
           header->is_compressed && silt_page_is_usual(header, leaf);
}

silt_status silt_page_finder_open(const silt_parquet_layout *layout, size_t column,
                                  silt_parquet_source source, silt_page_finder **out,
                                  silt_error *err) {
    const silt_parquet_file *file = source.column->file;
    silt_page_finder best = {.row_count = silt_parquet_group_rows(file, source.group)};
    int64_t largest = SMALLEST_PAGE;
    *out = NULL;
    if (file->store->is_remote || layout->options.compression != SILT_COMPRESSION_SNAPPY)
        return SILT_OK;
    for (size_t i = layout->column_starts[column]; i < layout->column_starts[column + 1]; i++) {
        const silt_stored_leaf *leaf = &layout->leaves[i];
        if (leaf->max_repetition ||
            !silt_leaf_is_copyable(source.column, source.group, leaf, layout))
            continue;
        const silt_parquet_column *stored = silt_leaf_source(source.column, leaf);
        const silt_parquet_chunk *chunk = silt_column_chunk(stored, source.group);
        if (chunk->is_all_coded || chunk->uncompressed_size <= largest) continue;
        largest = chunk->uncompressed_size;
        best.leaf = leaf;
        best.node = stored->node;
        best.pages = silt_pages_of(file, chunk);
    }
    if (!best.leaf) return SILT_OK;
    TRY_ALLOC(*out = malloc(sizeof best));
    **out = best;
    return SILT_OK;
}

static silt_status fetch_page(silt_page_finder *finder, const silt_page_header *header,
                              silt_stored_page **out, silt_error *err) {
    silt_bytes stored;
    size_t size;
    TRY(silt_pages_fetch(&finder->pages, header, &stored, err));
    if (snappy_uncompressed_length(stored.data, stored.size, &size) != SNAPPY_OK ||
        size != (size_t)header->size)
        return silt_parquet_damaged(finder->pages.window.file, err,
                                    "a page cannot be decompressed");
    TRY_ALLOC(*out = silt_block_alloc(sizeof **out + stored.size));
    **out = (silt_stored_page){finder->leaf, size, stored.size};
    memcpy((*out)->stored, stored.data, stored.size);
    return SILT_OK;
}

silt_status silt_page_finder_next(silt_page_finder *finder, size_t *first, size_t *count,
                                  silt_stored_page **page, silt_error *err) {
    while ((*first = finder->next_row) < finder->row_count) {
        silt_page_header header;
        TRY(silt_pages_next(&finder->pages, &header, err));
        if (header.type != SILT_PAGE_DATA && header.type != SILT_PAGE_DATA_V2) continue;
        if ((*count = (size_t)header.entry_count) > finder->row_count - *first)
            return silt_parquet_damaged(finder->pages.window.file, err,
                                        "a page has more values than its column");
        finder->next_row += *count;
        if (is_plain_page(&header, finder->node) && *count <= SILT_PAGE_ROWS &&
            header.size >= SMALLEST_PAGE && header.size <= LARGEST_PAGE)
            return fetch_page(finder, &header, page, err);
    }
    *count = 0;
    return SILT_OK;
}

void silt_page_finder_drop(silt_page_finder **finder) {
    if (*finder) silt_pages_release(&(*finder)->pages);
    silt_malloc_drop(finder);
}

bool silt_parquet_is_intact(const silt_parquet_column *field, size_t group) {
    if (!silt_column_is_leaf(field) || !silt_parquet_is_by_silt(field->file)) return false;
    const silt_parquet_chunk *chunk = silt_column_chunk(field, group);
    SCOPED(silt_pages_release) silt_pages pages = silt_pages_of(field->file, chunk);
    uint64_t end = pages.next + (uint64_t)chunk->pages.size, size = 0, rows = 0;
    while (pages.next < end) {
        uint64_t offset = pages.next;
        silt_page_header header;
        silt_bytes stored;
        if (silt_pages_next(&pages, &header, NULL) != SILT_OK || !header.has_checksum ||
            !is_plain_page(&header, field->node) ||
            silt_pages_fetch(&pages, &header, &stored, NULL) != SILT_OK)
            return false;
        size += header.body_offset - offset + (uint64_t)header.size;
        rows += (uint64_t)header.entry_count;
    }
    return pages.next == end && chunk->codec == SILT_CODEC_SNAPPY &&
           size == (uint64_t)chunk->uncompressed_size && rows == (uint64_t)chunk->entry_count &&
           rows == silt_parquet_group_rows(field->file, group);
}
