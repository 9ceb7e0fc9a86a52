/* Rows pass in slices small enough to stay in cache: levels, then dense values, then codes or plain
 * bytes on the open page. Pages end between slices, and so between rows. */
#include "parquet/write_chunk.h"

#include "column/select.h"
#include "parquet/stored_pages.h"
#include "parquet/write_bounds.h"
#include "parquet/write_codes.h"
#include "parquet/write_page.h"
#include "parquet/write_rle.h"
#include "parquet/write_thrift.h"

enum {
    SLICE_ROWS = 2048,
    SLICE_BYTES = 256 << 10,
    PAGE_BYTES = 1 << 20,
    LARGEST_RESERVE = 64 << 20,
    LEVELS_ROOM = 4 << 10, /* Enough for the nulls of any top-level column. */
};

struct silt_chunk_encoder {
    const silt_stored_leaf *leaf;
    silt_written_chunk *chunk;
    silt_levels levels;
    silt_dense_values dense;
    silt_dictionary dictionary;
    size_t dictionary_budget;             /* 0 once pages are plain. */
    size_t far_repeats;                   /* Values that only the dictionary would find again. */
    size_t late_values, late_far_repeats; /* Since it outgrew a small one. */
    silt_code_map codes;
    bool awaits_sample, only_measures, is_seeded;
    silt_page_writer writer;
    silt_buffer body;
    size_t row_count, plain_size; /* Of the chunk. */

    /* The open page. */
    silt_written_page page;
    size_t page_rows;
    const silt_stored_page *stored; /* The same rows, compressed already. */
    silt_buffer repetitions,
        definitions;   /* uint32_t; empty while all slots have the usual level. */
    silt_buffer words; /* A uint32_t for each code or boolean. */
    silt_buffer plain; /* Any other values, after room for the levels, which spares copying them. */
    silt_buffer bound_codes; /* Of strings that may be the least or the greatest. */
};

static void encoder_release(silt_chunk_encoder *encoder) {
    silt_levels_release(&encoder->levels);
    silt_dense_release(&encoder->dense);
    silt_dictionary_release(&encoder->dictionary);
    silt_code_map_release(&encoder->codes);
    silt_page_writer_release(&encoder->writer);
    silt_buffer_release(&encoder->body);
    silt_buffer_release(&encoder->bound_codes);
    silt_buffer_release(&encoder->repetitions);
    silt_buffer_release(&encoder->definitions);
    silt_buffer_release(&encoder->words);
    silt_buffer_release(&encoder->plain);
}

static const uint32_t *words_of(const silt_buffer *buffer) { return (const void *)buffer->data; }
static size_t word_count(const silt_buffer *buffer) { return buffer->size / sizeof(uint32_t); }

/* Makes the levels `count` long. */
static void pad_levels(silt_buffer *levels, size_t count, uint32_t usual) {
    size_t missing = count - word_count(levels);
    uint32_t *next = (void *)silt_buffer_reserve(levels, missing * sizeof *next);
    if (!next) return;
    for (size_t i = 0; i < missing; i++) next[i] = usual;
    levels->size += missing * sizeof *next;
}

static void append_levels(silt_buffer *levels, size_t slots_before, const uint32_t *more,
                          size_t count, uint32_t usual) {
    if (!more) return;
    pad_levels(levels, slots_before, usual);
    silt_buffer_append(levels, more, count * sizeof *more);
}

static void write_levels(silt_buffer *body, silt_buffer *levels, size_t count, uint32_t largest,
                         uint32_t usual) {
    if (largest == 0) return;
    if (levels->size) pad_levels(levels, count, usual);
    if (!levels->failed)
        silt_rle_write_levels(body, levels->size ? words_of(levels) : NULL, count, largest, usual);
    levels->size = 0;
}

static silt_bytes plain_values(const silt_chunk_encoder *encoder) {
    return (silt_bytes){encoder->plain.data + LEVELS_ROOM, encoder->plain.size - LEVELS_ROOM};
}

static silt_page_draft assemble_page(silt_chunk_encoder *encoder) {
    const silt_stored_leaf *leaf = encoder->leaf;
    silt_buffer *body = &encoder->body, *words = &encoder->words;
    size_t slots = (size_t)encoder->page.bounds.row_count;
    const silt_stored_page *stored = encoder->stored;
    body->size = 0;
    write_levels(body, &encoder->repetitions, slots, leaf->max_repetition, 0);
    write_levels(body, &encoder->definitions, slots, leaf->max_definition, leaf->max_definition);
    silt_page_draft page = {SILT_PAGE_DATA, SILT_ENCODING_PLAIN, slots};
    if (stored) {
        body->size = 0;
        page.snappy_rest = (silt_bytes){stored->stored, stored->stored_size};
        page.rest_size = stored->size;
    } else if (encoder->dictionary_budget) {
        unsigned width = silt_bit_width((uint32_t)MAX(encoder->dictionary.count, 2) - 1);
        page.encoding = SILT_ENCODING_RLE_DICTIONARY;
        silt_buffer_byte(body, (int)width);
        if (words->size) silt_rle_write(body, words_of(words), word_count(words), width);
    } else if (words->size) {
        silt_rle_write_packed(body, words_of(words), word_count(words), 1);
    } else if (encoder->plain.size && body->size > LEVELS_ROOM) {
        silt_buffer_append(body, plain_values(encoder).data, plain_values(encoder).size);
    } else if (encoder->plain.size) {
        char *start = encoder->plain.data + LEVELS_ROOM - body->size;
        memcpy(start, silt_buffer_bytes(body).data, body->size);
        page.body = (silt_bytes){start, body->size + plain_values(encoder).size};
        return page;
    }
    page.body = silt_buffer_bytes(body);
    return page;
}

static void find_string_bounds(silt_chunk_encoder *encoder) {
    silt_bounds *bounds = &encoder->page.bounds;
    silt_buffer *candidates = &encoder->bound_codes;
    if (encoder->leaf->physical != SILT_PHYSICAL_BYTE_ARRAY) return;
    if (candidates->size)
        silt_bounds_of_coded_strings(bounds, &encoder->dictionary, words_of(candidates),
                                     word_count(candidates));
    if (encoder->plain.size) silt_bounds_of_plain_strings(bounds, plain_values(encoder));
    candidates->size = 0;
}

/* Adds the open page, now written, to the chunk's bounds and pages, and opens the next. */
static bool record_page(silt_chunk_encoder *encoder) {
    silt_written_chunk *chunk = encoder->chunk;
    silt_written_page *page = &encoder->page;
    const silt_type *type = encoder->leaf->type;
    find_string_bounds(encoder);
    if (!silt_bounds_cover_keeping(&chunk->bounds, &page->bounds, type, &chunk->arena) ||
        !silt_bounds_for_file(&page->bounds, type, &chunk->arena))
        return false;
    chunk->pages = silt_arena_grow(&chunk->arena, chunk->pages, chunk->page_count, sizeof *page);
    if (!chunk->pages) return false;
    chunk->pages[chunk->page_count++] = *page;
    chunk->nan_count += page->nan_count;
    *page = (silt_written_page){.offset = chunk->data_pages.size,
                                .first_row = page->first_row + encoder->page_rows};
    encoder->page_rows = encoder->words.size = encoder->plain.size = 0;
    return true;
}

/* Makes room for more pages like the one just written, if it is the first of its encoding: growing
 * bit by bit would copy them again and again. Pages that barely shrink may not shrink at all later.
 */
static void reserve_pages(silt_chunk_encoder *encoder, size_t page_room) {
    silt_written_chunk *chunk = encoder->chunk;
    const silt_written_page *page = &encoder->page;
    size_t rows_done = (size_t)page->first_row + encoder->page_rows;
    if (rows_done >= encoder->row_count ||
        (chunk->page_count && chunk->pages[chunk->page_count - 1].encoding == page->encoding))
        return;
    size_t page_size =
        page->size > page_room - page_room / 4 ? MAX(page_room, page->size) : page->size;
    size_t expected = page_size * (encoder->row_count - rows_done) / encoder->page_rows;
    silt_buffer_reserve(&chunk->data_pages,
                        MIN(expected + expected / 16 + page_room, LARGEST_RESERVE));
}

static silt_status close_page(silt_chunk_encoder *encoder, silt_error *err) {
    if (encoder->page_rows == 0) return SILT_OK;
    silt_written_page *page = &encoder->page;
    silt_buffer *out = &encoder->chunk->data_pages;
    silt_page_draft draft = assemble_page(encoder);
    TRY_ALLOC(!encoder->body.failed && !encoder->words.failed && !encoder->plain.failed &&
              !encoder->repetitions.failed && !encoder->definitions.failed &&
              !encoder->bound_codes.failed);
    if (!encoder->only_measures) TRY(silt_page_write(&encoder->writer, &draft, out, err));
    page->encoding = draft.encoding;
    page->size = out->size - page->offset;
    if (!encoder->only_measures) reserve_pages(encoder, draft.body.size);
    TRY_ALLOC(record_page(encoder));
    return SILT_OK;
}

/* Other writers give up a dictionary once it is no longer small, and would have stored each late
 * repeat as a value. Half of what that saved may be spent on speed. */
static void share_savings(const silt_chunk_encoder *encoder) {
    size_t entries = encoder->dictionary.count;
    size_t as_values = encoder->late_far_repeats * encoder->chunk->dictionary_page.size / entries;
    size_t as_codes = encoder->late_values * silt_bit_width((uint32_t)entries) / 8;
    if (as_values > as_codes)
        *encoder->writer.layout->allowance += (int64_t)(as_values - as_codes) / 2;
}

static silt_status write_dictionary(silt_chunk_encoder *encoder, silt_error *err) {
    const silt_dictionary *dictionary = &encoder->dictionary;
    const silt_buffer *entries = &dictionary->plain;
    if (encoder->leaf->physical == SILT_PHYSICAL_FIXED_BYTES) {
        encoder->body.size = 0;
        silt_plain_write(&encoder->body, encoder->leaf,
                         &(silt_dense_values){dictionary->count, entries->data});
        TRY_ALLOC(!encoder->body.failed);
        entries = &encoder->body;
    }
    silt_page_draft draft = {SILT_PAGE_DICTIONARY, SILT_ENCODING_PLAIN, dictionary->count,
                             silt_buffer_bytes(entries)};
    TRY(silt_page_write(&encoder->writer, &draft, &encoder->chunk->dictionary_page, err));
    if (encoder->late_values) share_savings(encoder);
    return SILT_OK;
}

/* Closes the open page; those that follow are plain. */
static silt_status close_dictionary(silt_chunk_encoder *encoder, silt_error *err) {
    TRY(close_page(encoder, err));
    if (encoder->dictionary_budget && encoder->chunk->page_count)
        TRY(write_dictionary(encoder, err));
    encoder->dictionary_budget = 0;
    silt_dictionary_release(&encoder->dictionary);
    return SILT_OK;
}

static bool add_codes(silt_chunk_encoder *encoder) {
    const silt_leaf_values *values = &encoder->levels.values;
    silt_code_map *map = &encoder->codes;
    size_t size = values->count * sizeof(uint32_t);
    uint32_t *codes = (void *)silt_buffer_reserve(&encoder->words, size);
    uint32_t page_number = (uint32_t)encoder->chunk->page_count;
    if (!codes || !silt_code_map_translate(map, values, page_number, &encoder->dictionary, codes))
        return false;
    encoder->words.size += size;
    return silt_code_map_cover(map, &encoder->page.bounds, &encoder->page.nan_count,
                               &encoder->bound_codes);
}

static silt_status add_values(silt_chunk_encoder *encoder, silt_error *err) {
    const silt_stored_leaf *leaf = encoder->leaf;
    silt_dense_values *dense = &encoder->dense;
    silt_buffer *words = &encoder->words, *plain = &encoder->plain;
    TRY_ALLOC(silt_dense_load(dense, leaf, &encoder->levels.values));
    if (encoder->dictionary_budget &&
        (encoder->dictionary.plain.size > encoder->dictionary_budget ||
         !silt_dictionary_has_room(&encoder->dictionary, dense)))
        TRY(close_dictionary(encoder, err));

    if (leaf->physical != SILT_PHYSICAL_BYTE_ARRAY)
        encoder->page.nan_count += silt_bounds_cover_numbers(&encoder->page.bounds, leaf, dense);
    size_t words_size = dense->count * sizeof(uint32_t);
    if (encoder->dictionary_budget) {
        uint32_t *codes = (void *)silt_buffer_reserve(words, words_size);
        TRY_ALLOC(codes && silt_dictionary_encode(&encoder->dictionary, silt_dense_width(leaf),
                                                  dense, codes));
        words->size += words_size;
        if (leaf->physical == SILT_PHYSICAL_BYTE_ARRAY)
            silt_bounds_note_codes(&encoder->bound_codes, dense, codes, encoder->dictionary.count);
    } else if (leaf->physical == SILT_PHYSICAL_BOOLEAN) {
        silt_buffer_append(words, dense->data, words_size);
    } else if (encoder->stored && leaf->physical == SILT_PHYSICAL_BYTE_ARRAY) {
        silt_bounds slice = {0};
        silt_bounds_of_strings(&slice, dense);
        TRY_ALLOC(silt_bounds_cover_keeping(&encoder->page.bounds, &slice, leaf->type,
                                            &encoder->chunk->arena));
    } else {
        if (plain->size == 0) {
            TRY_ALLOC(silt_buffer_reserve(
                plain, LEVELS_ROOM + MIN(encoder->plain_size, PAGE_BYTES + SLICE_BYTES)));
            plain->size = LEVELS_ROOM;
        }
        silt_plain_write(plain, leaf, dense);
    }
    return SILT_OK;
}

static size_t count_summary_nulls(const silt_levels *levels, const silt_stored_leaf *leaf) {
    if (leaf->summary_definition == leaf->max_definition)
        return levels->slot_count - levels->values.count;
    size_t nulls = 0;
    for (size_t i = 0; levels->definitions && i < levels->slot_count; i++)
        nulls += levels->definitions[i] < leaf->summary_definition;
    return nulls;
}

/* Of the last `count` codes, for a dictionary that may grow large. Repeats of its first entries,
 * which are the common values, and of its latest ones would mostly lie within a codec's reach. */
static void count_far_repeats(silt_chunk_encoder *encoder, size_t count, size_t known_before) {
    enum { MARGIN_BYTES = 32 << 10 };
    const silt_dictionary *dictionary = &encoder->dictionary;
    if (encoder->dictionary_budget <= SILT_SMALL_DICTIONARY || count == 0) return;
    size_t margin = MARGIN_BYTES * dictionary->count / dictionary->plain.size;
    if (known_before <= 2 * margin) return;
    const uint32_t *codes = words_of(&encoder->words) + word_count(&encoder->words) - count;
    uint32_t first = (uint32_t)margin, span = (uint32_t)(known_before - 2 * margin), found = 0;
    for (size_t i = 0; i < count; i++) found += codes[i] - first < span;
    encoder->far_repeats += found;
    if (dictionary->plain.size <= SILT_SMALL_DICTIONARY) return;
    encoder->late_values += count;
    encoder->late_far_repeats += found;
}

static silt_status add_slice(silt_chunk_encoder *encoder, silt_parquet_part rows, silt_error *err) {
    const silt_stored_leaf *leaf = encoder->leaf;
    silt_levels *levels = &encoder->levels;
    TRY(silt_levels_compute(levels, leaf, rows, err));
    size_t known_before = encoder->dictionary.count;
    if (levels->values.count && rows.array->dictionary)
        TRY_ALLOC(add_codes(encoder));
    else if (levels->values.count)
        TRY(add_values(encoder, err));
    count_far_repeats(encoder, levels->values.count, known_before);

    silt_bounds *counts = &encoder->page.bounds;
    size_t before = (size_t)counts->row_count, slots = levels->slot_count;
    append_levels(&encoder->repetitions, before, levels->repetitions, slots, 0);
    append_levels(&encoder->definitions, before, levels->definitions, slots, leaf->max_definition);
    counts->row_count += (int64_t)slots;
    counts->null_count += (int64_t)(slots - levels->values.count);
    encoder->chunk->summary_null_count += count_summary_nulls(levels, leaf);
    encoder->page_rows += rows.count;
    bool full = encoder->page_rows >= SILT_PAGE_ROWS ||
                encoder->words.size + encoder->plain.size + encoder->definitions.size >= PAGE_BYTES;
    return full && !encoder->stored ? close_page(encoder, err) : SILT_OK;
}

static size_t plain_size(const silt_stored_leaf *leaf, silt_parquet_part rows) {
    silt_leaf_values reach = silt_levels_reach(leaf, rows);
    size_t size = reach.count * MAX(leaf->width, sizeof(uint32_t));
    if (leaf->physical != SILT_PHYSICAL_BYTE_ARRAY || reach.count == 0 || rows.array->dictionary)
        return size;
    const int32_t *offsets = reach.array->offsets + reach.first;
    return size + (size_t)(offsets[reach.count] - offsets[0]);
}

/* Gives back unused room, as the pages may now wait for the store. */
static bool trim(silt_buffer *pages) {
    size_t size = pages->size;
    if (size == 0) return true;
    char *data = silt_buffer_detach(pages);
    if (data) *pages = (silt_buffer){data, size, size};
    return data != NULL;
}

static silt_status add_part(silt_chunk_encoder *encoder, silt_parquet_part slice, silt_error *err) {
    for (size_t end = slice.first + slice.count; slice.first < end; slice.first += slice.count) {
        slice.count = MIN(end - slice.first, MIN(SLICE_ROWS, SILT_PAGE_ROWS - encoder->page_rows));
        while (slice.count > 1 && plain_size(encoder->leaf, slice) > SLICE_BYTES) slice.count /= 2;
        TRY(add_slice(encoder, slice, err));
    }
    return SILT_OK;
}

/* The rows pass as any others, which gives the page its bounds. */
static silt_status add_stored_page(silt_chunk_encoder *encoder, silt_parquet_part rows,
                                   silt_error *err) {
    TRY(close_dictionary(encoder, err));
    encoder->stored = rows.page;
    TRY(add_part(encoder, rows, err));
    TRY(close_page(encoder, err));
    encoder->stored = NULL;
    return SILT_OK;
}

silt_status silt_chunk_encoder_finish(silt_chunk_encoder *encoder, silt_error *err) {
    silt_written_chunk *chunk = encoder->chunk;
    TRY(close_dictionary(encoder, err));
    chunk->uncompressed_size += encoder->writer.uncompressed_size;
    TRY_ALLOC(trim(&chunk->data_pages) && trim(&chunk->dictionary_page));
    return SILT_OK;
}

silt_status silt_chunk_encode(silt_written_chunk *chunk, const silt_stored_leaf *leaf,
                              const silt_parquet_layout *layout, const silt_parquet_part *parts,
                              size_t count, silt_error *err) {
    SCOPED(encoder_release)
    silt_chunk_encoder encoder = {.leaf = leaf, .chunk = chunk, .writer = {leaf, layout}};
    for (size_t i = 0; i < count; i++) {
        encoder.row_count += parts[i].count;
        encoder.plain_size += plain_size(leaf, parts[i]);
    }
    TRY(silt_dictionary_budget(leaf, parts, count, &encoder.dictionary_budget, err));
    for (size_t i = 0; i < count; i++) {
        bool is_stored = parts[i].page && parts[i].page->leaf == leaf;
        TRY((is_stored ? add_stored_page : add_part)(&encoder, parts[i], err));
    }
    return silt_chunk_encoder_finish(&encoder, err);
}

silt_chunk_encoder *silt_chunk_encoder_new(silt_written_chunk *chunk, const silt_stored_leaf *leaf,
                                           const silt_parquet_layout *layout,
                                           silt_chunk_outlook outlook) {
    silt_chunk_encoder *encoder = malloc(sizeof *encoder);
    if (!encoder) return NULL;
    bool may_code = silt_dictionary_suits(leaf) && !outlook.only_measures;
    *encoder = (silt_chunk_encoder){.leaf = leaf,
                                    .chunk = chunk,
                                    .dictionary_budget = may_code ? outlook.dictionary_budget : 0,
                                    .codes = {.leaf = leaf},
                                    .awaits_sample = may_code && outlook.dictionary_budget == 0,
                                    .only_measures = outlook.only_measures,
                                    .writer = {leaf, layout},
                                    .row_count = outlook.row_count};
    return encoder;
}

silt_status silt_chunk_encoder_review_dictionary(silt_chunk_encoder *encoder, silt_error *err) {
    enum { LEAST_REPEATED_SHARE = 8, LONGEST_SNAPPY_COPY = 64 };
    const silt_bounds *closed = &encoder->chunk->bounds, *open = &encoder->page.bounds;
    size_t values =
        (size_t)(closed->row_count - closed->null_count + open->row_count - open->null_count);
    encoder->dictionary_budget = MIN(encoder->dictionary_budget, (size_t)SILT_LARGE_DICTIONARY);
    const silt_dictionary *dictionary = &encoder->dictionary;
    if (!encoder->dictionary_budget || dictionary->plain.size < SILT_SMALL_DICTIONARY)
        return SILT_OK;
    /* Short repeats that lie close together cost less when compressed than as wide codes, so the
     * others must already save a byte for each value. Strings would compress to about half. */
    size_t entry_size = dictionary->plain.size / dictionary->count;
    size_t saved = encoder->far_repeats * (encoder->leaf->width ? entry_size : entry_size / 2);
    bool pays = dictionary->count <= values - values / LEAST_REPEATED_SHARE &&
                (entry_size > LONGEST_SNAPPY_COPY || saved >= values);
    return pays ? SILT_OK : close_dictionary(encoder, err);
}

/* Readies the map for codes of `entries`, or ends the dictionary if it could not take them. */
static silt_status expect_codes(silt_chunk_encoder *encoder, const silt_array *entries,
                                silt_error *err) {
    bool fits = encoder->dictionary.plain.size <= encoder->dictionary_budget;
    if (fits && encoder->codes.source != entries) {
        TRY_ALLOC(silt_code_map_start(&encoder->codes, entries));
        fits = silt_dictionary_has_room(&encoder->dictionary, &encoder->codes.entries);
    }
    return fits ? SILT_OK : close_dictionary(encoder, err);
}

silt_status silt_chunk_encoder_add(silt_chunk_encoder *encoder, const silt_array *rows,
                                   silt_error *err) {
    if (rows->length == 0) return SILT_OK;
    if (rows->dictionary && encoder->dictionary_budget)
        TRY(expect_codes(encoder, rows->dictionary, err));
    SCOPED(silt_array_drop) silt_array *decoded = NULL;
    if (rows->dictionary && !encoder->dictionary_budget)
        TRY(silt_array_decode(rows, &decoded, err));
    silt_parquet_part part = {decoded ? decoded : rows, 0, rows->length};
    /* Plain values take up room that the map counted on. */
    if (!part.array->dictionary && rows->null_count < rows->length)
        silt_array_drop(&encoder->codes.source);
    if (encoder->awaits_sample)
        TRY(silt_dictionary_budget(encoder->leaf, &part, 1, &encoder->dictionary_budget, err));
    encoder->awaits_sample = false;
    return add_part(encoder, part, err);
}

silt_status silt_chunk_encoder_seed(silt_chunk_encoder *encoder, const silt_array *entries,
                                    silt_error *err) {
    if (encoder->dictionary_budget) TRY(expect_codes(encoder, entries, err));
    if (!encoder->dictionary_budget) return SILT_OK;
    uint32_t *codes = silt_scratch_words(&encoder->words, entries->length);
    TRY_ALLOC(codes && silt_dictionary_encode(&encoder->dictionary, silt_dense_width(encoder->leaf),
                                              &encoder->codes.entries, codes));
    encoder->is_seeded = encoder->dictionary.count == entries->length;
    return SILT_OK;
}

bool silt_chunk_encoder_is_plain(const silt_chunk_encoder *encoder) {
    return !encoder->dictionary_budget && !encoder->awaits_sample;
}

bool silt_chunk_encoder_keeps_codes(const silt_chunk_encoder *encoder) {
    return encoder->is_seeded && encoder->dictionary_budget;
}

silt_status silt_chunk_encoder_copy_page(silt_chunk_encoder *encoder, silt_written_page page,
                                         silt_bytes bytes, size_t uncompressed_size,
                                         silt_error *err) {
    silt_written_chunk *chunk = encoder->chunk;
    TRY(silt_encoding_is_coded(page.encoding) ? close_page(encoder, err)
                                              : close_dictionary(encoder, err));
    encoder->awaits_sample = false;
    page.offset = encoder->page.offset;
    page.first_row = encoder->page.first_row;
    encoder->page = page;
    encoder->page_rows = (size_t)page.bounds.row_count;
    silt_buffer_append(&chunk->data_pages, bytes.data, bytes.size);
    reserve_pages(encoder, bytes.size);
    chunk->uncompressed_size += uncompressed_size;
    chunk->summary_null_count += (size_t)page.bounds.null_count;
    chunk->is_inexact = silt_type_is_bytes(encoder->leaf->type);
    TRY_ALLOC(!chunk->data_pages.failed && record_page(encoder));
    return SILT_OK;
}

void silt_chunk_encoder_drop(silt_chunk_encoder **encoder) {
    if (*encoder) encoder_release(*encoder);
    free(MOVE(*encoder));
}

void silt_chunk_release(silt_written_chunk *chunk) {
    silt_buffer_release(&chunk->dictionary_page);
    silt_buffer_release(&chunk->data_pages);
    silt_arena_release(&chunk->arena);
}
