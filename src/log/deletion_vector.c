/* CRoaring parses the bitmaps, but not every release checks their contents. So each is only
 * iterated, once and with checks, into sorted runs of deleted rows, which scans then search. */
#include "log/deletion_vector.h"

#include "base/cursor.h"
#include "base/system.h"
#include "column/bitmap.h"
#include "store/location.h"

#include <libdeflate.h>
#include <roaring/roaring.h>

enum { PORTABLE_MAGIC = 1681511377, UUID_TEXT_SIZE = 20, FRAME_SIZE = 4 };

typedef struct run {
    uint64_t first, end;
} run;

struct silt_vector {
    silt_buffer runs;
};

static silt_status damaged(silt_error *err, const char *fault) {
    return silt_fail_as(err, SILT_CORRUPT, "DELTA_DELETION_VECTOR_CORRUPT", "%s", fault);
}

/* Writes four bytes for each five characters. */
static bool decode_z85(silt_bytes text, uint8_t *out) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz"
                                 "ABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
    if (text.size % 5) return false;
    for (size_t group = 0; group < text.size; group += 5) {
        uint64_t value = 0;
        for (size_t i = 0; i < 5; i++) {
            const char *digit = text.data[group + i] ? strchr(digits, text.data[group + i]) : NULL;
            if (!digit) return false;
            value = value * 85 + (uint64_t)(digit - digits);
        }
        if (value > UINT32_MAX) return false;
        for (int shift = 24; shift >= 0; shift -= 8) *out++ = (uint8_t)(value >> shift);
    }
    return true;
}

silt_status silt_vector_location(const char *root, const silt_vector_descriptor *descriptor,
                                 silt_arena *arena, const char **out, silt_error *err) {
    silt_bytes text = descriptor->path_or_data;
    *out = NULL;
    if (descriptor->storage == 'i') return SILT_OK;
    if (descriptor->storage == 'p') return silt_location_from_uri(root, text, arena, out, err);
    uint8_t bytes[16];
    char uuid[SILT_UUID_SIZE];
    size_t prefix = text.size - UUID_TEXT_SIZE;
    if (descriptor->storage != 'u' || text.size < UUID_TEXT_SIZE ||
        !decode_z85((silt_bytes){text.data + prefix, UUID_TEXT_SIZE}, bytes))
        return damaged(err, "the log holds a malformed name of a deletion vector");
    silt_uuid_format(bytes, uuid);
    const char *name = silt_arena_format(arena, "%.*s%sdeletion_vector_%s.bin", (int)prefix,
                                         text.data, prefix ? "/" : "", uuid);
    TRY_ALLOC(name && (*out = silt_location_join(arena, root, name)));
    return SILT_OK;
}

static silt_status read_inline(const silt_vector_descriptor *descriptor, silt_buffer *out,
                               silt_error *err) {
    size_t decoded_size = descriptor->path_or_data.size / 5 * 4;
    uint8_t *bytes = (uint8_t *)silt_buffer_reserve(out, decoded_size);
    TRY_ALLOC(bytes);
    if (!decode_z85(descriptor->path_or_data, bytes) || (size_t)descriptor->size > decoded_size)
        return damaged(err, "it is not Z85 text of the logged size");
    out->size = (size_t)descriptor->size;
    return SILT_OK;
}

/* In its file, a vector lies between its size and its checksum, both big-endian. */
static silt_status read_stored(silt_store *store, const char *path,
                               const silt_vector_descriptor *descriptor, silt_buffer *out,
                               silt_error *err) {
    size_t size = (size_t)descriptor->size;
    uint32_t stored_size, checksum;
    char *bytes = silt_buffer_reserve(out, size + 2 * FRAME_SIZE);
    TRY_ALLOC(bytes);
    uint64_t offset = descriptor->offset < 0 ? 1 : (uint64_t)descriptor->offset;
    TRY(silt_store_read(store, path, offset, size + 2 * FRAME_SIZE, bytes, err));
    memcpy(&stored_size, bytes, FRAME_SIZE);
    memcpy(&checksum, bytes + FRAME_SIZE + size, FRAME_SIZE);
    memmove(bytes, bytes + FRAME_SIZE, size);
    if (__builtin_bswap32(stored_size) != size)
        return damaged(err, "its size is not the logged one");
    if (__builtin_bswap32(checksum) != libdeflate_crc32(0, bytes, size))
        return damaged(err, "its checksum does not match");
    out->size = size;
    return SILT_OK;
}

typedef struct run_collector {
    silt_buffer *runs;
    run open;
    uint64_t high_bits, row_count, count;
} run_collector;

static bool collect_row(uint32_t low_bits, void *context) {
    run_collector *collector = context;
    uint64_t row = collector->high_bits | low_bits;
    if (row < collector->open.end || row >= collector->row_count) return false;
    if (row > collector->open.end) {
        silt_buffer_append(collector->runs, &collector->open, sizeof(run));
        collector->open.first = row;
    }
    collector->open.end = row + 1;
    collector->count++;
    return true;
}

static bool collect_bitmap(silt_cursor *cursor, run_collector *collector) {
    const char *start = (const char *)cursor->next;
    size_t size =
        cursor->failed ? 0 : roaring_bitmap_portable_deserialize_size(start, cursor->left);
    if (!size || !silt_cursor_take(cursor, size)) return false;
    roaring_bitmap_t *bitmap = roaring_bitmap_portable_deserialize_safe(start, size);
    if (!bitmap) return false;
    bool is_valid = roaring_iterate(bitmap, collect_row, collector);
    roaring_bitmap_free(bitmap);
    return is_valid;
}

static silt_status decode(silt_bytes bytes, int64_t cardinality, uint64_t row_count,
                          silt_buffer *runs, silt_error *err) {
    run_collector collector = {.runs = runs, .row_count = row_count};
    silt_cursor cursor = silt_cursor_over(bytes);
    if (silt_cursor_little(&cursor, 4) != PORTABLE_MAGIC) return damaged(err, "it is not a bitmap");
    for (uint64_t bitmaps = silt_cursor_little(&cursor, 8); bitmaps > 0; bitmaps--) {
        collector.high_bits = silt_cursor_little(&cursor, 4) << 32;
        if (!collect_bitmap(&cursor, &collector))
            return damaged(err, "its rows are malformed, out of order or beyond the data file's");
    }
    if (cursor.failed || collector.count != (uint64_t)cardinality)
        return damaged(err, "it does not hold the logged number of rows");
    silt_buffer_append(runs, &collector.open, sizeof(run));
    TRY_ALLOC(!runs->failed);
    return SILT_OK;
}

silt_status silt_vector_load(silt_store *store, const char *root,
                             const silt_vector_descriptor *descriptor, uint64_t row_count,
                             silt_vector **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer bytes = {0};
    SCOPED(silt_vector_drop) silt_vector *vector = calloc(1, sizeof *vector);
    TRY_ALLOC(vector);
    const char *path;
    TRY(silt_vector_location(root, descriptor, &scratch, &path, err));
    silt_status status = descriptor->size < 0 || descriptor->size > INT32_MAX
                             ? damaged(err, "its logged size is impossible")
                         : path ? read_stored(store, path, descriptor, &bytes, err)
                                : read_inline(descriptor, &bytes, err);
    if (status == SILT_OK)
        status = decode(silt_buffer_bytes(&bytes), descriptor->cardinality, row_count,
                        &vector->runs, err);
    if (status == SILT_CORRUPT) {
        silt_error_prefix(err,
                          "the deletion vector in '%s' is damaged: ", path ? path : "_delta_log");
        silt_error_suffix(err, "; restore it, or read an earlier version");
    }
    if (status == SILT_OK) *out = MOVE(vector);
    return status;
}

size_t silt_vector_mark(const silt_vector *vector, uint64_t first, size_t count, uint8_t *bits,
                        bool value) {
    const run *runs = (const run *)vector->runs.data;
    size_t run_count = vector->runs.size / sizeof(run), low = 0, marked = 0;
    for (size_t high = run_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (runs[middle].end <= first)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < run_count && runs[low].first < first + count; low++) {
        size_t start = MAX(runs[low].first, first) - first;
        size_t length = MIN(runs[low].end - first, count) - start;
        if (length == 1)
            silt_bit_put(bits, start, value);
        else if (length)
            silt_bitmap_fill(bits, start, length, value);
        marked += length;
    }
    return marked;
}

void silt_vector_drop(silt_vector **vector) {
    if (*vector) silt_buffer_release(&(*vector)->runs);
    silt_malloc_drop((void *)vector);
}
