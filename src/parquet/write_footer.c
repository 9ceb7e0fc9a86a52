/* The field numbers are those of parquet.thrift. A chunk that holds NaN gets no bounds: Spark
 * orders NaN above everything, and would skip its rows by a maximum that leaves it out. */
#include "parquet/write_footer.h"

#include "parquet/write_bounds.h"
#include "parquet/write_page.h"
#include "parquet/write_thrift.h"

typedef enum boundary_order { UNORDERED, ASCENDING, DESCENDING } boundary_order;

/* Where the chunk's part of each of the draft's buffers ends. */
typedef struct chunk_note {
    size_t metadata, column_index, offset_index;
} chunk_note;

typedef struct group_note {
    int64_t row_count, offset, size, uncompressed_size;
} group_note;

static boundary_order order_of_pages(const silt_written_chunk *chunk, const silt_type *type) {
    bool rises = false, falls = false;
    const silt_bounds *previous = NULL;
    for (size_t i = 0; i < chunk->page_count; i++) {
        const silt_bounds *bounds = &chunk->pages[i].bounds;
        if (!bounds->has_min) continue;
        if (previous) {
            int low = silt_value_compare(type, &bounds->min, &previous->min);
            int high = silt_value_compare(type, &bounds->max, &previous->max);
            rises |= low > 0 || high > 0;
            falls |= low < 0 || high < 0;
        }
        previous = bounds;
    }
    return !falls ? ASCENDING : !rises ? DESCENDING : UNORDERED;
}

static void write_page_bounds(silt_record *index, int field, const silt_written_chunk *chunk,
                              const silt_stored_leaf *leaf, bool upper) {
    silt_record_list(index, field, SILT_THRIFT_BINARY, chunk->page_count);
    for (size_t i = 0; i < chunk->page_count; i++) {
        const silt_bounds *bounds = &chunk->pages[i].bounds;
        char room[sizeof(silt_int128)];
        const silt_value *value = upper ? &bounds->max : &bounds->min;
        silt_emit_bytes(index->out,
                        bounds->has_min ? silt_plain_value(leaf, value, room) : (silt_bytes){0});
    }
}

static void write_column_index(silt_buffer *out, const silt_written_chunk *chunk,
                               const silt_stored_leaf *leaf) {
    size_t count = chunk->page_count;
    silt_record index = {.out = out};
    silt_record_list(&index, 1, SILT_THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        silt_buffer_byte(out,
                         chunk->pages[i].bounds.has_min ? SILT_THRIFT_FALSE : SILT_THRIFT_TRUE);
    write_page_bounds(&index, 2, chunk, leaf, false);
    write_page_bounds(&index, 3, chunk, leaf, true);
    silt_record_i32(&index, 4, order_of_pages(chunk, leaf->type));
    silt_record_list(&index, 5, SILT_THRIFT_I64, count);
    for (size_t i = 0; i < count; i++) silt_emit_integer(out, chunk->pages[i].bounds.null_count);
    if (silt_type_is_floating(leaf->type)) {
        silt_record_list(&index, 8, SILT_THRIFT_I64, count);
        for (size_t i = 0; i < count; i++)
            silt_emit_integer(out, (int64_t)chunk->pages[i].nan_count);
    }
    silt_record_close(&index);
}

static void write_offset_index(silt_buffer *out, const silt_written_chunk *chunk, int64_t offset) {
    silt_record index = {.out = out};
    silt_record_list(&index, 1, SILT_THRIFT_STRUCT, chunk->page_count);
    for (size_t i = 0; i < chunk->page_count; i++) {
        const silt_written_page *page = &chunk->pages[i];
        silt_record location = {.out = out};
        silt_record_i64(&location, 1,
                        offset + (int64_t)(chunk->dictionary_page.size + page->offset));
        silt_record_i32(&location, 2, (int32_t)page->size);
        silt_record_i64(&location, 3, (int64_t)page->first_row);
        silt_record_close(&location);
    }
    silt_record_close(&index);
}

static void write_statistics(silt_record *metadata, const silt_written_chunk *chunk,
                             const silt_bounds *stored, const silt_stored_leaf *leaf) {
    silt_record statistics = silt_record_open(metadata, 12);
    silt_record_i64(&statistics, 3, stored->null_count);
    if (stored->has_min && chunk->nan_count == 0) {
        char room[sizeof(silt_int128)];
        const silt_bounds *exact = &chunk->bounds;
        silt_record_bytes(&statistics, 5, silt_plain_value(leaf, &stored->max, room));
        silt_record_bytes(&statistics, 6, silt_plain_value(leaf, &stored->min, room));
        silt_record_bool(&statistics, 7,
                         !chunk->is_inexact &&
                             !silt_value_compare(leaf->type, &stored->max, &exact->max));
        silt_record_bool(&statistics, 8,
                         !chunk->is_inexact &&
                             !silt_value_compare(leaf->type, &stored->min, &exact->min));
    }
    if (silt_type_is_floating(leaf->type))
        silt_record_i64(&statistics, 9, (int64_t)chunk->nan_count);
    silt_record_close(&statistics);
}

static void write_page_count(silt_buffer *out, silt_page_type type, silt_encoding encoding,
                             size_t count) {
    if (count == 0) return;
    silt_record counted = {.out = out};
    silt_record_i32(&counted, 1, type);
    silt_record_i32(&counted, 2, encoding);
    silt_record_i32(&counted, 3, (int32_t)count);
    silt_record_close(&counted);
}

/* Where the first data page lies in the chunk: after the dictionary, if there is one. */
static size_t dictionary_size(const silt_written_chunk *chunk) {
    return chunk->dictionary_page.size + chunk->pages->offset;
}

static void write_encodings(silt_record *metadata, const silt_written_chunk *chunk) {
    unsigned set = 1U << SILT_ENCODING_RLE;
    if (dictionary_size(chunk)) set |= 1U << chunk->dictionary_encoding;
    for (size_t i = 0; i < chunk->page_count; i++) set |= 1U << chunk->pages[i].encoding;
    silt_record_list(metadata, 2, SILT_THRIFT_I32, (size_t)__builtin_popcount(set));
    for (; set; set &= set - 1) silt_emit_integer(metadata->out, __builtin_ctz(set));
}

static void write_page_counts(silt_record *metadata, const silt_written_chunk *chunk) {
    enum { ENCODINGS = SILT_ENCODING_BYTE_STREAM_SPLIT + 1 };
    size_t counts[SILT_PAGE_DATA_V2 + 1][ENCODINGS] = {0};
    size_t kinds = counts[SILT_PAGE_DICTIONARY][chunk->dictionary_encoding] =
        dictionary_size(chunk) > 0;
    for (size_t i = 0; i < chunk->page_count; i++)
        kinds += counts[chunk->pages[i].type][chunk->pages[i].encoding]++ == 0;
    static const silt_page_type types[] = {SILT_PAGE_DICTIONARY, SILT_PAGE_DATA, SILT_PAGE_DATA_V2};
    silt_record_list(metadata, 13, SILT_THRIFT_STRUCT, kinds);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        for (silt_encoding encoding = 0; encoding <= SILT_ENCODING_BYTE_STREAM_SPLIT; encoding++)
            write_page_count(metadata->out, types[i], encoding, counts[types[i]][encoding]);
}

static int64_t stored_size(const silt_written_chunk *chunk) {
    return (int64_t)(chunk->dictionary_page.size + chunk->data_pages.size);
}

static void write_chunk_metadata(silt_footer_draft *draft, const silt_written_chunk *chunk,
                                 const silt_bounds *stored, const silt_stored_leaf *leaf,
                                 int64_t offset) {
    silt_buffer *out = &draft->chunk_metadata;
    silt_record metadata = {.out = out};
    silt_record_i32(&metadata, 1, leaf->physical);
    write_encodings(&metadata, chunk);
    silt_record_list(&metadata, 3, SILT_THRIFT_BINARY, leaf->path_length);
    silt_buffer_append(out, leaf->path.data, leaf->path.size);
    silt_record_i32(&metadata, 4, silt_codec_of(draft->layout->options.compression));
    silt_record_i64(&metadata, 5, chunk->bounds.row_count);
    silt_record_i64(&metadata, 6, (int64_t)chunk->uncompressed_size);
    silt_record_i64(&metadata, 7, stored_size(chunk));
    silt_record_i64(&metadata, 9, offset + (int64_t)dictionary_size(chunk));
    if (dictionary_size(chunk)) silt_record_i64(&metadata, 11, offset);
    write_statistics(&metadata, chunk, stored, leaf);
    write_page_counts(&metadata, chunk);
    silt_record_close(&metadata);
}

silt_status silt_footer_draft_add(silt_footer_draft *draft, const silt_parquet_group *group,
                                  int64_t offset, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    group_note whole = {.row_count = (int64_t)group->row_count, .offset = offset};
    for (size_t i = 0; i < draft->layout->leaf_count; i++) {
        const silt_stored_leaf *leaf = &draft->layout->leaves[i];
        const silt_written_chunk *chunk = &group->chunks[i];
        silt_bounds stored = chunk->bounds;
        TRY_ALLOC(silt_bounds_for_file(&stored, leaf->type, &scratch));
        write_chunk_metadata(draft, chunk, &stored, leaf, offset + whole.size);
        if (chunk->nan_count == 0 && !chunk->lacks_page_bounds)
            write_column_index(&draft->column_indexes, chunk, leaf);
        write_offset_index(&draft->offset_indexes, chunk, offset + whole.size);
        chunk_note note = {draft->chunk_metadata.size, draft->column_indexes.size,
                           draft->offset_indexes.size};
        silt_buffer_append(&draft->chunk_notes, &note, sizeof note);
        draft->holds_nan |= chunk->nan_count > 0;
        whole.size += stored_size(chunk);
        whole.uncompressed_size += (int64_t)chunk->uncompressed_size;
    }
    silt_buffer_append(&draft->group_notes, &whole, sizeof whole);
    draft->row_count += group->row_count;
    draft->group_count++;
    TRY_ALLOC(!draft->column_indexes.failed && !draft->offset_indexes.failed &&
              !draft->chunk_metadata.failed && !draft->chunk_notes.failed &&
              !draft->group_notes.failed);
    return SILT_OK;
}

static void write_column_chunk(silt_buffer *out, const silt_footer_draft *draft, size_t number,
                               int64_t indexes_offset) {
    const chunk_note *notes = (const void *)draft->chunk_notes.data;
    chunk_note start = number ? notes[number - 1] : (chunk_note){0}, end = notes[number];
    silt_record chunk = {.out = out};
    silt_record_i64(&chunk, 2, 0);
    silt_record_field(&chunk, 3, SILT_THRIFT_STRUCT);
    silt_buffer_append(out, draft->chunk_metadata.data + start.metadata,
                       end.metadata - start.metadata);
    silt_record_i64(&chunk, 4,
                    indexes_offset + (int64_t)(draft->column_indexes.size + start.offset_index));
    silt_record_i32(&chunk, 5, (int32_t)(end.offset_index - start.offset_index));
    if (end.column_index > start.column_index) {
        silt_record_i64(&chunk, 6, indexes_offset + (int64_t)start.column_index);
        silt_record_i32(&chunk, 7, (int32_t)(end.column_index - start.column_index));
    }
    silt_record_close(&chunk);
}

static void write_row_group(silt_buffer *out, const silt_footer_draft *draft, size_t number,
                            int64_t indexes_offset) {
    group_note note = ((const group_note *)draft->group_notes.data)[number];
    size_t leaves = draft->layout->leaf_count;
    silt_record group = {.out = out};
    silt_record_list(&group, 1, SILT_THRIFT_STRUCT, leaves);
    for (size_t i = 0; i < leaves; i++)
        write_column_chunk(out, draft, number * leaves + i, indexes_offset);
    silt_record_i64(&group, 2, note.uncompressed_size);
    silt_record_i64(&group, 3, note.row_count);
    silt_record_i64(&group, 5, note.offset);
    silt_record_i64(&group, 6, note.size);
    silt_record_close(&group);
}

static void write_file_metadata(silt_buffer *out, const silt_footer_draft *draft,
                                int64_t indexes_offset) {
    const silt_parquet_layout *layout = draft->layout;
    silt_record file = {.out = out};
    silt_record_i32(&file, 1, 1);
    silt_record_list(&file, 2, SILT_THRIFT_STRUCT, layout->element_count);
    silt_buffer_append(out, layout->elements.data, layout->elements.size);
    silt_record_i64(&file, 3, (int64_t)draft->row_count);
    silt_record_list(&file, 4, SILT_THRIFT_STRUCT, draft->group_count);
    for (size_t i = 0; i < draft->group_count; i++) write_row_group(out, draft, i, indexes_offset);
    if (!draft->holds_nan) {
        silt_record_list(&file, 5, SILT_THRIFT_STRUCT, 1);
        silt_record pair = {.out = out};
        silt_record_bytes(&pair, 1, silt_bytes_of(SILT_PARQUET_NAN_FREE_KEY));
        silt_record_bytes(&pair, 2, silt_bytes_of("true"));
        silt_record_close(&pair);
    }
    silt_record_bytes(&file, 6, silt_bytes_of("silt version " SILT_VERSION_TEXT));
    silt_record_list(&file, 7, SILT_THRIFT_STRUCT, layout->leaf_count);
    for (size_t i = 0; i < layout->leaf_count; i++) {
        silt_record order = {.out = out};
        silt_record_marker(&order, 1); /* The order that the type defines. */
        silt_record_close(&order);
    }
    silt_record_close(&file);
}

silt_status silt_footer_draft_write(const silt_footer_draft *draft, int64_t offset,
                                    silt_buffer *out, silt_error *err) {
    silt_buffer_append(out, draft->column_indexes.data, draft->column_indexes.size);
    silt_buffer_append(out, draft->offset_indexes.data, draft->offset_indexes.size);
    size_t start = out->size;
    write_file_metadata(out, draft, offset);
    if (out->size - start > INT32_MAX)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "a Parquet footer would pass 2 GB; write smaller files");
    uint32_t size = (uint32_t)(out->size - start);
    silt_buffer_append(out, &size, sizeof size);
    silt_buffer_text(out, SILT_PARQUET_MAGIC);
    TRY_ALLOC(!out->failed);
    return SILT_OK;
}

void silt_footer_draft_release(silt_footer_draft *draft) {
    silt_buffer_release(&draft->column_indexes);
    silt_buffer_release(&draft->offset_indexes);
    silt_buffer_release(&draft->chunk_metadata);
    silt_buffer_release(&draft->chunk_notes);
    silt_buffer_release(&draft->group_notes);
}
