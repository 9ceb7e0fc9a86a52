/* Opens a file: fetches its footer, decodes it and checks that its parts agree. */
#include "base/limits.h"
#include "parquet/metadata.h"
#include "parquet/thrift.h"

enum {
    MAGIC_SIZE = 4,
    TRAILER_SIZE = 8,
    LOCAL_TAIL = 32 << 10,
    REMOTE_TAIL = 256 << 10,
    /* The fewest bytes that each takes in a footer, which bounds what a list's length allocates. */
    LEAST_ELEMENT = 3,
    LEAST_CHUNK = 12,
    LEAST_GROUP = 4,
    LEAST_PROPERTY = 3
};

typedef struct footer {
    silt_cursor in;
    silt_parquet_file *file;
    silt_parquet_element *elements;
    silt_column_order *orders;
    size_t element_count, order_count;
    int64_t row_count;
    bool out_of_memory, is_encrypted, is_summary;
} footer;

/* Starts a list of structs, and gives zeroed room for them. */
static void *start_list(footer *f, silt_thrift_type type, size_t least, size_t item_size,
                        size_t *count) {
    *count = silt_thrift_list(&f->in, type, SILT_THRIFT_STRUCT, least);
    void *items = silt_arena_zeroed(&f->file->arena, *count, item_size);
    if (items) return items;
    f->out_of_memory = f->in.failed = true;
    *count = 0;
    return NULL;
}

static void read_logical_parameters(silt_cursor *in, silt_parquet_element *out) {
    bool is_time = out->logical == SILT_LOGICAL_TIMESTAMP || out->logical == SILT_LOGICAL_TIME;
    THRIFT_FIELDS(in, field) {
        if (out->logical == SILT_LOGICAL_DECIMAL && field.id == 1)
            out->scale = silt_thrift_i32(in, field.type);
        else if (out->logical == SILT_LOGICAL_DECIMAL && field.id == 2)
            out->precision = silt_thrift_i32(in, field.type);
        else if (out->logical == SILT_LOGICAL_INTEGER && field.id == 1)
            out->bits = silt_thrift_i32(in, field.type);
        else if (out->logical == SILT_LOGICAL_INTEGER && field.id == 2)
            out->is_unsigned = !silt_thrift_bool(in, field.type);
        else if (is_time && field.id == 1)
            out->is_utc = silt_thrift_bool(in, field.type);
        else if (is_time && field.id == 2)
            out->unit = silt_thrift_union(in, field.type);
        else
            silt_thrift_skip(in, field.type);
    }
}

static void read_logical_type(silt_cursor *in, silt_thrift_type type, silt_parquet_element *out) {
    if (!silt_thrift_enter(in, type)) return;
    THRIFT_FIELDS(in, field) {
        out->logical = field.id;
        if (silt_thrift_enter(in, field.type)) read_logical_parameters(in, out);
    }
}

static void apply_converted_type(int32_t converted, silt_parquet_element *out) {
    static const uint8_t logical[] = {
        [SILT_CONVERTED_UTF8] = SILT_LOGICAL_STRING,
        [SILT_CONVERTED_MAP] = SILT_LOGICAL_MAP,
        [SILT_CONVERTED_MAP_KEY_VALUE] = SILT_LOGICAL_MAP,
        [SILT_CONVERTED_LIST] = SILT_LOGICAL_LIST,
        [SILT_CONVERTED_ENUM] = SILT_LOGICAL_ENUM,
        [SILT_CONVERTED_DECIMAL] = SILT_LOGICAL_DECIMAL,
        [SILT_CONVERTED_DATE] = SILT_LOGICAL_DATE,
        [SILT_CONVERTED_TIME_MILLIS] = SILT_LOGICAL_TIME,
        [SILT_CONVERTED_TIME_MICROS] = SILT_LOGICAL_TIME,
        [SILT_CONVERTED_TIMESTAMP_MILLIS] = SILT_LOGICAL_TIMESTAMP,
        [SILT_CONVERTED_TIMESTAMP_MICROS] = SILT_LOGICAL_TIMESTAMP,
        [SILT_CONVERTED_JSON] = SILT_LOGICAL_JSON,
        [SILT_CONVERTED_BSON] = SILT_LOGICAL_BSON,
        [SILT_CONVERTED_INTERVAL] = SILT_LOGICAL_INTERVAL,
    };
    if (converted >= SILT_CONVERTED_UINT_8 && converted <= SILT_CONVERTED_INT_64) {
        out->logical = SILT_LOGICAL_INTEGER;
        out->is_unsigned = converted <= SILT_CONVERTED_UINT_64;
        out->bits = 8 << (converted - SILT_CONVERTED_UINT_8) % 4;
    } else if (converted >= 0 && converted <= SILT_CONVERTED_INTERVAL) {
        out->logical = logical[converted];
        out->is_utc = true;
        out->unit =
            converted == SILT_CONVERTED_TIMESTAMP_MILLIS ? SILT_UNIT_MILLIS : SILT_UNIT_MICROS;
    }
}

static void read_element(footer *f, silt_parquet_element *out) {
    silt_cursor *in = &f->in;
    silt_bytes name = {0};
    int32_t converted = -1;
    out->physical = -1;
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 1: out->physical = silt_thrift_i32(in, field.type); break;
        case 2: out->length = silt_thrift_i32(in, field.type); break;
        case 3: out->repetition = silt_thrift_i32(in, field.type); break;
        case 4: name = silt_thrift_binary(in, field.type); break;
        case 5: out->child_count = silt_thrift_i32(in, field.type); break;
        case 6: converted = silt_thrift_i32(in, field.type); break;
        case 7: out->scale = silt_thrift_i32(in, field.type); break;
        case 8: out->precision = silt_thrift_i32(in, field.type); break;
        case 9:
            out->id = silt_thrift_i32(in, field.type);
            out->has_id = true;
            break;
        case 10: read_logical_type(in, field.type, out); break;
        default: silt_thrift_skip(in, field.type);
        }
    }
    if (out->logical == SILT_LOGICAL_NONE) apply_converted_type(converted, out);
    if (out->child_count > 0) out->physical = -1;
    if (!name.data || memchr(name.data, 0, name.size) || !silt_utf8_is_valid(name))
        in->failed = true;
    else if (!(out->name = silt_arena_copy(&f->file->arena, name.data, name.size)))
        f->out_of_memory = in->failed = true;
}

static void read_statistics(silt_cursor *in, silt_thrift_type type, silt_parquet_statistics *out) {
    silt_bytes legacy_min = {0}, legacy_max = {0};
    if (!silt_thrift_enter(in, type)) return;
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 1: legacy_max = silt_thrift_binary(in, field.type); break;
        case 2: legacy_min = silt_thrift_binary(in, field.type); break;
        case 3: out->null_count = silt_thrift_count(in, field.type); break;
        case 4: out->distinct_count = silt_thrift_count(in, field.type); break;
        case 5: out->max = silt_thrift_binary(in, field.type); break;
        case 6: out->min = silt_thrift_binary(in, field.type); break;
        case 7:
        case 8: out->is_inexact |= !silt_thrift_bool(in, field.type); break;
        case 9: out->nan_count = silt_thrift_count(in, field.type); break;
        default: silt_thrift_skip(in, field.type);
        }
    }
    if (out->min.data || out->max.data) return;
    out->is_legacy = true;
    out->min = legacy_min;
    out->max = legacy_max;
}

static void read_size_statistics(silt_cursor *in, silt_thrift_type type, silt_parquet_chunk *out) {
    if (!silt_thrift_enter(in, type)) return;
    THRIFT_FIELDS(in, field) {
        if (field.id == 1) {
            out->string_size = silt_thrift_count(in, field.type);
            continue;
        }
        if (field.id == 3 && field.type == SILT_THRIFT_LIST)
            out->definition_histogram = (silt_bytes){(const char *)in->next, in->left};
        silt_thrift_skip(in, field.type);
    }
}

/* Sets of encodings have a bit for each, and the last bit for all that are unknown. */
static uint32_t encoding_bit(int32_t encoding) { return 1U << MIN((uint32_t)encoding, 31); }

static uint32_t read_encodings(silt_cursor *in, silt_thrift_type type) {
    uint32_t set = 0;
    for (size_t left = silt_thrift_list(in, type, SILT_THRIFT_I32, 1); left > 0; left--)
        set |= encoding_bit(silt_thrift_i32(in, SILT_THRIFT_I32));
    return set & ~(encoding_bit(SILT_ENCODING_RLE) | encoding_bit(SILT_ENCODING_BIT_PACKED));
}

static uint32_t read_data_page_encodings(silt_cursor *in, silt_thrift_type type) {
    uint32_t set = 0;
    for (size_t left = silt_thrift_list(in, type, SILT_THRIFT_STRUCT, 1); left > 0; left--) {
        int32_t page_type = 0, encoding = 0;
        THRIFT_FIELDS(in, field) {
            int32_t value = silt_thrift_i32(in, field.type);
            if (field.id == 1) page_type = value;
            if (field.id == 2) encoding = value;
        }
        if (page_type != SILT_PAGE_DICTIONARY) set |= encoding_bit(encoding);
    }
    return set;
}

static void read_chunk_metadata(silt_cursor *in, silt_parquet_chunk *out) {
    uint32_t encodings = 0, data_encodings = 0;
    int64_t dictionary_offset = 0;
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 1: out->physical = silt_thrift_i32(in, field.type); break;
        case 2: encodings = read_encodings(in, field.type); break;
        case 4: out->codec = silt_thrift_i32(in, field.type); break;
        case 5: out->entry_count = silt_thrift_i64(in, field.type); break;
        case 6: out->uncompressed_size = silt_thrift_i64(in, field.type); break;
        case 7: out->pages.size = silt_thrift_i64(in, field.type); break;
        case 9: out->pages.offset = silt_thrift_i64(in, field.type); break;
        case 11: dictionary_offset = silt_thrift_i64(in, field.type); break;
        case 12: read_statistics(in, field.type, &out->statistics); break;
        case 13: data_encodings = read_data_page_encodings(in, field.type); break;
        case 14: out->bloom_filter.offset = silt_thrift_i64(in, field.type); break;
        case 15: out->bloom_filter.size = silt_thrift_i64(in, field.type); break;
        case 16: read_size_statistics(in, field.type, out); break;
        default: silt_thrift_skip(in, field.type);
        }
    }
    /* Writers put 0 for an offset that they lack. */
    if (dictionary_offset > 0 && (dictionary_offset < out->pages.offset || !out->pages.offset))
        out->pages.offset = dictionary_offset;
    uint32_t coded =
        encoding_bit(SILT_ENCODING_PLAIN_DICTIONARY) | encoding_bit(SILT_ENCODING_RLE_DICTIONARY);
    if (data_encodings) encodings = data_encodings;
    out->has_dictionary = encodings & coded;
    out->is_all_coded = out->has_dictionary && !(encodings & ~coded);
}

static void read_chunk(footer *f, silt_parquet_chunk *out) {
    silt_cursor *in = &f->in;
    out->physical = -1;
    out->string_size = out->statistics.null_count = out->statistics.nan_count = -1;
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 1: f->is_summary |= silt_thrift_binary(in, field.type).size > 0; break;
        case 3:
            if (silt_thrift_enter(in, field.type)) read_chunk_metadata(in, out);
            break;
        case 4: out->offset_index.offset = silt_thrift_i64(in, field.type); break;
        case 5: out->offset_index.size = silt_thrift_i64(in, field.type); break;
        case 6: out->column_index.offset = silt_thrift_i64(in, field.type); break;
        case 7: out->column_index.size = silt_thrift_i64(in, field.type); break;
        default: silt_thrift_skip(in, field.type);
        }
    }
}

static void read_group(footer *f, silt_row_group *out) {
    THRIFT_FIELDS(&f->in, field) {
        if (field.id == 1) {
            out->chunks =
                start_list(f, field.type, LEAST_CHUNK, sizeof *out->chunks, &out->chunk_count);
            for (size_t i = 0; i < out->chunk_count; i++) read_chunk(f, &out->chunks[i]);
        } else if (field.id == 3) {
            out->row_count = silt_thrift_i64(&f->in, field.type);
        } else {
            silt_thrift_skip(&f->in, field.type);
        }
    }
}

static void read_property(silt_cursor *in, silt_parquet_entry *out) {
    out->value = silt_bytes_of("");
    THRIFT_FIELDS(in, field) {
        silt_bytes text = silt_thrift_binary(in, field.type);
        if (field.id == 1) out->key = text;
        if (field.id == 2) out->value = text;
    }
}

static silt_column_order read_order(silt_cursor *in) {
    int member = silt_thrift_union(in, SILT_THRIFT_STRUCT);
    return member == 1 || member == 2 ? SILT_ORDER_OF_TYPE : SILT_ORDER_UNKNOWN;
}

/* Gives whether the list of row groups, which the format requires, was there. */
static bool read_file_metadata(footer *f) {
    silt_parquet_file *file = f->file;
    silt_cursor *in = &f->in;
    bool has_groups = false;
    THRIFT_FIELDS(in, field) {
        switch (field.id) {
        case 2:
            f->elements =
                start_list(f, field.type, LEAST_ELEMENT, sizeof *f->elements, &f->element_count);
            for (size_t i = 0; i < f->element_count; i++) read_element(f, &f->elements[i]);
            break;
        case 3: f->row_count = silt_thrift_i64(in, field.type); break;
        case 4:
            has_groups = field.type == SILT_THRIFT_LIST;
            file->groups =
                start_list(f, field.type, LEAST_GROUP, sizeof *file->groups, &file->group_count);
            for (size_t i = 0; i < file->group_count; i++) read_group(f, &file->groups[i]);
            break;
        case 5:
            file->properties = start_list(f, field.type, LEAST_PROPERTY, sizeof *file->properties,
                                          &file->property_count);
            for (size_t i = 0; i < file->property_count; i++)
                read_property(in, &file->properties[i]);
            break;
        case 6: file->created_by = silt_thrift_binary(in, field.type); break;
        case 7:
            f->orders = start_list(f, field.type, 1, sizeof *f->orders, &f->order_count);
            for (size_t i = 0; i < f->order_count; i++) f->orders[i] = read_order(in);
            break;
        case 8: f->is_encrypted = silt_thrift_union(in, field.type) != 0; break;
        default: silt_thrift_skip(in, field.type);
        }
    }
    return has_groups;
}

static bool lies_in_data(const silt_parquet_file *file, silt_extent extent) {
    return extent.offset >= MAGIC_SIZE && extent.size >= 0 &&
           (uint64_t)extent.offset + (uint64_t)extent.size <= file->footer_offset;
}

static silt_status check_group(const silt_parquet_file *file, silt_row_group *group,
                               silt_error *err) {
    if (group->row_count < 0 || group->chunk_count != file->root.leaf_count)
        return silt_parquet_damaged(file, err, "a row group does not match the schema");
    if (group->row_count > SILT_MAX_ROW_GROUP_ROWS)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%s' has a row group of over %d rows; rewrite it with smaller ones",
                         file->path, SILT_MAX_ROW_GROUP_ROWS);
    for (size_t i = 0; i < group->chunk_count && group->row_count > 0; i++) {
        silt_parquet_chunk *chunk = &group->chunks[i];
        const silt_parquet_node *leaf = file->leaves[i];
        bool counts_agree = leaf->slot_repetition ? chunk->entry_count >= group->row_count
                                                  : chunk->entry_count == group->row_count;
        if (chunk->physical != leaf->element->physical || !counts_agree)
            return silt_parquet_damaged(file, err, "a column does not match its row group");
        if (!lies_in_data(file, chunk->pages))
            return silt_parquet_damaged(file, err, "a column lies outside the file");
        if (!lies_in_data(file, chunk->offset_index)) chunk->offset_index = (silt_extent){0};
        if (!lies_in_data(file, chunk->column_index)) chunk->column_index = (silt_extent){0};
        if (!lies_in_data(file, chunk->bloom_filter)) chunk->bloom_filter = (silt_extent){0};
    }
    return SILT_OK;
}

static silt_status check_groups(const footer *f, silt_error *err) {
    int64_t rows = 0;
    for (size_t i = 0; i < f->file->group_count; i++) {
        silt_row_group *group = &f->file->groups[i];
        TRY(check_group(f->file, group, err));
        rows += group->row_count;
        for (size_t leaf = 0; leaf < group->chunk_count && group->row_count == 0; leaf++)
            group->chunks[leaf] = (silt_parquet_chunk){0};
    }
    f->file->row_count = rows;
    /* Some writers leave the total at 0, so only rows that went missing show damage. */
    if (rows < f->row_count) return silt_parquet_damaged(f->file, err, "row groups are missing");
    return SILT_OK;
}

static silt_status refuse_encrypted(const silt_parquet_file *file, silt_error *err) {
    return silt_fail(err, SILT_UNSUPPORTED,
                     "'%s' is an encrypted Parquet file, which silt cannot read; decrypt it first",
                     file->path);
}

static silt_status decode_footer(silt_parquet_file *file, silt_bytes bytes, silt_error *err) {
    footer f = {.in = silt_cursor_over(bytes), .file = file};
    bool has_groups = read_file_metadata(&f);
    if (f.out_of_memory) return silt_no_memory(err);
    if (f.in.failed || !has_groups || f.element_count == 0)
        return silt_parquet_damaged(file, err, "its footer cannot be decoded");
    if (f.is_encrypted) return refuse_encrypted(file, err);
    if (f.is_summary)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%s' only summarises other Parquet files; use those instead", file->path);
    TRY(silt_parquet_build_tree(file, f.elements, f.element_count, err));
    if (f.order_count == file->root.leaf_count)
        for (size_t i = 0; i < f.order_count; i++) file->leaves[i]->order = f.orders[i];
    return check_groups(&f, err);
}

static silt_status fetch_footer(silt_parquet_file *file, silt_bytes *out, silt_error *err) {
    silt_store *store = file->store;
    silt_buffer *tail = &file->tail;
    TRY(silt_store_read_tail(store, file->path, store->is_remote ? REMOTE_TAIL : LOCAL_TAIL, tail,
                             &file->size, err));
    bool has_room = tail->size >= MAGIC_SIZE + TRAILER_SIZE;
    const char *magic = has_room ? tail->data + tail->size - MAGIC_SIZE : "none";
    if (memcmp(magic, "PARE", MAGIC_SIZE) == 0) return refuse_encrypted(file, err);
    if (memcmp(magic, SILT_PARQUET_MAGIC, MAGIC_SIZE) != 0)
        return silt_fail(err, SILT_CORRUPT,
                         "'%s' is not a Parquet file, or its end is cut off; restore or remove it",
                         file->path);
    uint32_t length;
    memcpy(&length, tail->data + tail->size - TRAILER_SIZE, sizeof length);
    if (length > file->size - MAGIC_SIZE - TRAILER_SIZE)
        return silt_parquet_damaged(file, err, "its footer claims to be longer than the file");
    if (length > SILT_MAX_FOOTER_SIZE)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%s' has a footer of over %d MiB; rewrite it as several files",
                         file->path, SILT_MAX_FOOTER_SIZE >> 20);
    size_t needed = (size_t)length + TRAILER_SIZE;
    file->footer_offset = file->size - needed;
    if (needed > tail->size) {
        size_t missing = needed - tail->size;
        TRY_ALLOC(silt_buffer_reserve(tail, missing));
        memmove(tail->data + missing, tail->data, tail->size);
        tail->size = needed;
        TRY(silt_store_read(store, file->path, file->footer_offset, missing, tail->data, err));
    }
    *out = (silt_bytes){tail->data + tail->size - needed, length};
    return SILT_OK;
}

silt_status silt_parquet_open(silt_store *store, const char *path, silt_parquet_file **out,
                              silt_error *err) {
    return silt_parquet_open_sized(store, path, 0, out, err);
}

silt_status silt_parquet_open_sized(silt_store *store, const char *path, int64_t likely_size,
                                    silt_parquet_file **out, silt_error *err) {
    SCOPED(silt_parquet_drop) silt_parquet_file *file = calloc(1, sizeof *file);
    TRY_ALLOC(file);
    file->store = silt_store_retain(store);
    file->size = (uint64_t)MAX(likely_size, 0);
    TRY_ALLOC(file->path = silt_arena_text(&file->arena, path));
    silt_bytes bytes;
    TRY(fetch_footer(file, &bytes, err));
    TRY(decode_footer(file, bytes, err));
    *out = MOVE(file);
    return SILT_OK;
}

silt_status silt_parquet_fetch_whole(silt_parquet_file *file, silt_error *err) {
    size_t missing = file->size - file->tail.size;
    if (missing == 0) return SILT_OK;
    char *into = silt_buffer_reserve(&file->whole, file->size);
    TRY_ALLOC(into);
    TRY(silt_store_read(file->store, file->path, 0, missing, into, err));
    memcpy(into + missing, file->tail.data, file->tail.size);
    file->whole.size = file->size;
    return SILT_OK;
}

void silt_parquet_drop(silt_parquet_file **file) {
    if (!*file) return;
    silt_store_drop(&(*file)->store);
    silt_buffer_release(&(*file)->tail);
    silt_buffer_release(&(*file)->whole);
    silt_arena_release(&(*file)->arena);
    silt_malloc_drop(file);
}

void silt_parquet_truncate_timestamps(silt_parquet_file *file) {
    file->truncates_timestamps = true;
}

uint64_t silt_parquet_file_size(const silt_parquet_file *file) { return file->size; }
int64_t silt_parquet_row_count(const silt_parquet_file *file) { return file->row_count; }

size_t silt_parquet_group_count(const silt_parquet_file *file) { return file->group_count; }

size_t silt_parquet_group_rows(const silt_parquet_file *file, size_t group) {
    return (size_t)file->groups[group].row_count;
}

size_t silt_parquet_group_size(const silt_parquet_file *file, size_t group) {
    size_t size = 0;
    for (size_t i = 0; i < file->groups[group].chunk_count; i++)
        size += (size_t)file->groups[group].chunks[i].pages.size;
    return size;
}

silt_bytes silt_parquet_property(const silt_parquet_file *file, const char *key) {
    for (size_t i = 0; i < file->property_count; i++)
        if (silt_bytes_is(file->properties[i].key, key)) return file->properties[i].value;
    return (silt_bytes){0};
}
