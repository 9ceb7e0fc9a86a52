/* Split-block bloom filters. */
#include "parquet/column.h"
#include "parquet/pages.h"
#include "parquet/thrift.h"

#include <math.h>
#include <xxhash.h>

enum { BLOCK_SIZE = 32, LONGEST_HEADER = 64 };

static bool hash_integer(const silt_conversion *conversion, silt_int128 value, uint64_t *out) {
    size_t width = conversion->stored_width;
    uint8_t bytes[sizeof value];
    if (width > sizeof bytes || value % conversion->multiplier != 0) return false;
    value /= conversion->multiplier;
    bool is_big_endian = conversion->element->physical == SILT_PHYSICAL_FIXED_BYTES;
    for (size_t i = 0; i < width; i++)
        bytes[is_big_endian ? width - 1 - i : i] = (uint8_t)(value >> 8 * i);
    *out = XXH64(bytes, width, 0);
    return true;
}

/* Hashes the PLAIN form of a value; false if several stored values could read as it. */
static bool hash_value(const silt_conversion *conversion, const silt_value *value, uint64_t *out) {
    int32_t physical = conversion->element->physical;
    if (value->is_null || conversion->rebases || conversion->is_nanos ||
        physical == SILT_PHYSICAL_BOOLEAN || physical == SILT_PHYSICAL_INT96 ||
        silt_conversion_widens_bytes(conversion))
        return false;
    if (conversion->kind == SILT_CONVERT_BYTES) {
        *out = XXH64(value->bytes.data, value->bytes.size, 0);
        return true;
    }
    if (!silt_type_is_floating(conversion->type))
        return hash_integer(
            conversion, conversion->type->id == SILT_TYPE_DECIMAL ? value->decimal : value->integer,
            out);
    if (physical == SILT_PHYSICAL_INT32 || value->real == 0 || isnan(value->real)) return false;
    float single = (float)value->real;
    *out = physical == SILT_PHYSICAL_FLOAT ? XXH64(&single, sizeof single, 0)
                                           : XXH64(&value->real, sizeof value->real, 0);
    return true;
}

static bool block_holds(const char *block, uint32_t key) {
    static const uint32_t salts[] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                     0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    uint32_t words[COUNT_OF(salts)], all = 1;
    memcpy(words, block, sizeof words);
    for (size_t i = 0; i < COUNT_OF(salts); i++) all &= words[i] >> (key * salts[i] >> 27);
    return all;
}

/* The number of blocks, or 0 unless the filter is of the one kind that the format defines. */
static size_t read_header(silt_cursor *in) {
    int32_t size = 0;
    unsigned known_parts = 0;
    THRIFT_FIELDS(in, field) {
        if (field.id == 1)
            size = silt_thrift_i32(in, field.type);
        else if (silt_thrift_union(in, field.type) == 1 && field.id <= 4)
            known_parts |= 1U << field.id;
    }
    bool is_known = known_parts == (1U << 2 | 1U << 3 | 1U << 4);
    return !in->failed && is_known && size > 0 && size % BLOCK_SIZE == 0 ? (size_t)size / BLOCK_SIZE
                                                                         : 0;
}

silt_status silt_parquet_may_contain(const silt_parquet_column *column, size_t group,
                                     const silt_value *values, size_t count, bool *out,
                                     silt_error *err) {
    enum { MOST_SEPARATE_READS = 8 };
    const silt_parquet_file *file = column->file;
    *out = true;
    if (!silt_column_is_leaf(column)) return SILT_OK;
    silt_extent filter = silt_column_chunk(column, group)->bloom_filter;
    if (!filter.offset) return SILT_OK;
    uint64_t start = (uint64_t)filter.offset;
    bool reads_whole = file->store->is_remote || count > MOST_SEPARATE_READS;
    SCOPED(silt_window_release)
    silt_window window = {.file = file,
                          .useful_end = reads_whole ? start + (uint64_t)filter.size : 0};
    silt_bytes bytes;
    TRY(silt_window_fetch(&window, start, MIN(file->footer_offset - start, LONGEST_HEADER), &bytes,
                          err));
    silt_cursor in = silt_cursor_over(bytes);
    size_t blocks = read_header(&in);
    start += bytes.size - in.left;
    if (blocks == 0 || start + blocks * BLOCK_SIZE > file->footer_offset) return SILT_OK;
    if (reads_whole) TRY(silt_window_fetch(&window, start, blocks * BLOCK_SIZE, &bytes, err));
    for (size_t i = 0; i < count; i++) {
        uint64_t hash;
        if (!hash_value(&column->conversion, &values[i], &hash)) return SILT_OK;
        uint64_t block = (hash >> 32) * blocks >> 32;
        TRY(silt_window_fetch(&window, start + block * BLOCK_SIZE, BLOCK_SIZE, &bytes, err));
        if (block_holds(bytes.data, (uint32_t)hash)) return SILT_OK;
    }
    *out = false;
    return SILT_OK;
}
