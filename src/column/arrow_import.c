/* Imports nested and encoded columns. Only the rows asked for are touched, so a
 * slice costs no more than its size. Recursion follows the schema, whose depth is bounded. */
#include "column/arrow_layout.h"

#include "base/block.h"
#include "base/cpu.h"
#include "base/limits.h"
#include "base/pool.h"
#include "column/builder.h"
#include "column/select.h"
#include "column/variant_encoding.h"

#include <stdatomic.h>

enum {
    PARALLEL_ROWS = 16 * 1024, /* Fewer are imported faster than a thread wakes. */
    SPARSE_FACTOR = 64, /* Past this many rows skipped for each one wanted, pick them singly. */
};

void silt_arrow_batch_release(void *pointer) {
    silt_arrow_batch *batch = pointer;
    if (!batch || atomic_fetch_sub(&batch->references, 1) > 1) return;
    batch->array.release(&batch->array);
    free(batch);
}

static bool has_its_buffers(const silt_arrow_column *column, const struct ArrowArray *array) {
    static const int64_t counts[] = {
        [SILT_ARROW_BITS] = 2,       [SILT_ARROW_PLAIN] = 2,       [SILT_ARROW_UNSIGNED] = 2,
        [SILT_ARROW_HALF_FLOAT] = 2, [SILT_ARROW_DECIMAL] = 2,     [SILT_ARROW_TICKS] = 2,
        [SILT_ARROW_BYTES] = 3,      [SILT_ARROW_FIXED_BYTES] = 2, [SILT_ARROW_BYTE_VIEWS] = 3,
        [SILT_ARROW_STRUCT] = 1,     [SILT_ARROW_LIST] = 2,        [SILT_ARROW_FIXED_LIST] = 1,
        [SILT_ARROW_LIST_VIEWS] = 3, [SILT_ARROW_DICTIONARY] = 2,  [SILT_ARROW_RUNS] = 0};
    silt_arrow_layout layout = column->layout;
    int64_t count = counts[layout];
    if (count == 0) return true;
    if (layout == SILT_ARROW_BYTE_VIEWS ? array->n_buffers < count : array->n_buffers != count)
        return false;
    return array->buffers && (array->buffers[0] || array->null_count <= 0) &&
           (count == 1 || layout == SILT_ARROW_FIXED_BYTES || array->buffers[1]) &&
           (layout != SILT_ARROW_LIST_VIEWS || array->buffers[2]);
}

static silt_status check_shape(const silt_arrow_range *range, silt_error *err) {
    const silt_arrow_column *column = range->column;
    const struct ArrowArray *array = range->array;
    if (!array || array->offset < 0 || array->length < 0 || range->count > (size_t)array->length ||
        range->first > (size_t)array->length - range->count)
        return silt_arrow_invalid(column, "it is shorter than what refers to it", err);
    if (array->offset > INT64_MAX / SILT_ARROW_WIDEST - array->length || array->null_count < -1 ||
        array->null_count > array->length)
        return silt_arrow_invalid(column, "its offset or its count of nulls is impossible", err);
    if (!has_its_buffers(column, array))
        return silt_arrow_invalid(column, "its buffers do not match its type", err);
    bool has_children = column->layout == SILT_ARROW_DICTIONARY
                            ? array->dictionary != NULL
                            : !array->dictionary &&
                                  array->n_children == (int64_t)column->child_count &&
                                  (array->children || !array->n_children);
    return has_children ? SILT_OK
                        : silt_arrow_invalid(column, "its children do not match its type", err);
}

static bool import_validity(const silt_arrow_range *range, silt_array *result) {
    const struct ArrowArray *array = range->array;
    if (range->column->layout == SILT_ARROW_RUNS || array->null_count == 0 || !array->buffers[0])
        return true;
    uint8_t *validity = silt_bitmap_new(range->count, false);
    if (!validity) return false;
    silt_bitmap_copy(validity, 0, array->buffers[0], (size_t)array->offset + range->first,
                     range->count);
    silt_array_set_validity(result, validity);
    return true;
}

/* The caller sets which rows. */
static silt_arrow_range child_of(const silt_arrow_range *range, size_t index) {
    bool is_dictionary = range->column->layout == SILT_ARROW_DICTIONARY;
    return (silt_arrow_range){range->reader, &range->column->children[index],
                              is_dictionary ? range->array->dictionary
                                            : range->array->children[index]};
}

typedef struct field_job {
    const silt_arrow_range *range;
    const uint8_t *live;
    silt_array *result;
} field_job;

static silt_status import_field(void *context, size_t index, silt_error *err) {
    const field_job *job = context;
    silt_arrow_range field = child_of(job->range, index);
    field.first = (size_t)job->range->array->offset + job->range->first;
    field.count = job->range->count;
    field.live = job->live;
    return silt_arrow_import(&field, &job->result->children[index ^ job->range->column->swapped],
                             err);
}

static silt_status import_struct(const silt_arrow_range *range, silt_array *result,
                                 silt_error *err) {
    field_job job = {range, range->live ? range->live : result->validity, result};
    SCOPED(silt_block_drop) uint8_t *both = NULL;
    if (range->live && result->validity) {
        TRY_ALLOC(job.live = both = silt_bitmap_new(range->count, true));
        silt_bitmap_and(both, range->live, range->count);
        silt_bitmap_and(both, result->validity, range->count);
    }
    if (range->count >= PARALLEL_ROWS)
        return silt_parallel_for(result->child_count, import_field, &job, err);
    for (size_t i = 0; i < result->child_count; i++) TRY(import_field(&job, i, err));
    return SILT_OK;
}

/* A damaged variant that got into a table would fail every later query of it. */
static silt_status check_variants(const silt_arrow_range *range, const silt_array *variants,
                                  silt_error *err) {
    const silt_array *metadata = variants->children[0], *values = variants->children[1];
    silt_bytes checked = {0};
    silt_variant_list names;
    for (size_t row = 0; row < range->count; row++) {
        if (!silt_arrow_is_live(range, variants, row)) continue;
        silt_bytes own = silt_array_bytes(metadata, row), value = silt_array_bytes(values, row);
        bool is_valid = !silt_array_is_null(metadata, row) && !silt_array_is_null(values, row) &&
                        MAX(own.size, value.size) <= SILT_MAX_VARIANT_SIZE;
        if (is_valid && (!checked.size || !silt_bytes_equal(own, checked)))
            is_valid = silt_variant_open_names(checked = own, &names) &&
                       silt_variant_names_are_text(&names);
        if (!is_valid || silt_variant_check(&names, value, NULL) != SILT_OK)
            return silt_fail_as(err, SILT_BAD_VALUE, "MALFORMED_VARIANT",
                                "column '%s' has a variant that is damaged, over %d MiB or more "
                                "than %d deep; correct the program that made it",
                                range->column->name, SILT_MAX_VARIANT_SIZE >> 20,
                                SILT_MAX_VARIANT_DEPTH);
    }
    return SILT_OK;
}

static silt_status import_list(const silt_arrow_range *range, silt_array *result, silt_error *err) {
    silt_arrow_range items = child_of(range, 0);
    TRY(silt_arrow_import_offsets(range, result, &items.first, err));
    const int32_t *offsets = result->offsets;
    items.count = (size_t)offsets[range->count];
    SCOPED(silt_block_drop) uint8_t *live = NULL;
    for (size_t row = 0; (result->validity || range->live) && row < range->count; row++) {
        if (offsets[row] == offsets[row + 1] || silt_arrow_is_live(range, result, row)) continue;
        if (!live) TRY_ALLOC(items.live = live = silt_bitmap_new(items.count, true));
        silt_bitmap_fill(live, (size_t)offsets[row], (size_t)(offsets[row + 1] - offsets[row]),
                         false);
    }
    TRY(silt_arrow_import(&items, &result->children[0], err));
    const silt_array *entries = result->children[0];
    if (result->type->id == SILT_TYPE_MAP &&
        (entries->null_count || entries->children[0]->null_count))
        return silt_arrow_invalid(range->column, "a map has a null key", err);
    return SILT_OK;
}

static silt_status gather_singly(silt_arrow_range from, const int64_t *positions, size_t count,
                                 silt_array **out, silt_error *err) {
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, from.column->type, err));
    from.count = 1;
    for (size_t i = 0; i < count; i++) {
        if (positions[i] < 0) {
            silt_builder_null(&builder);
            continue;
        }
        SCOPED(silt_array_drop) silt_array *one = NULL;
        from.first = (size_t)positions[i];
        TRY(silt_arrow_import(&from, &one, err));
        silt_builder_range(&builder, one, 0, 1);
    }
    return silt_builder_finish(&builder, out, err);
}

/* Imports the rows of `from` that are at `positions`, or a null where one is negative. */
static silt_status gather(silt_arrow_range from, const int64_t *positions, size_t count,
                          silt_array **out, silt_error *err) {
    uint64_t lowest = UINT64_MAX; /* Unsigned, so that a null is never the lowest. */
    int64_t highest = -1;
    for (size_t i = 0; i < count; i++) {
        lowest = MIN(lowest, (uint64_t)positions[i]);
        highest = MAX(highest, positions[i]);
    }
    from.first = highest < 0 ? 0 : lowest;
    from.count = (size_t)highest + 1 - from.first;
    if (from.count > MIN(count * SPARSE_FACTOR, INT32_MAX))
        return gather_singly(from, positions, count, out, err);

    SCOPED(silt_block_drop) int32_t *rows = silt_block_alloc(count * sizeof *rows);
    SCOPED(silt_block_drop) uint8_t *used = silt_block_zeroed(from.count + 1);
    SCOPED(silt_block_drop) uint8_t *live = silt_bitmap_new(from.count, false);
    TRY_ALLOC(rows && used && live);
    for (size_t i = 0; i < count; i++) {
        rows[i] = positions[i] < 0 ? -1 : (int32_t)((size_t)positions[i] - from.first);
        used[rows[i] + 1] = 1;
    }
    silt_bitmap_pack(live, used + 1, from.count);
    from.live = live;
    SCOPED(silt_array_drop) silt_array *values = NULL;
    TRY(silt_arrow_import(&from, &values, err));
    size_t typical_size = from.count ? silt_array_size(values) / from.count : 0;
    if (typical_size * count > from.reader->copy_limit) return silt_array_too_large(err);
    return silt_array_take(values, rows, count, out, err);
}

static silt_status import_list_views(const silt_arrow_range *range, silt_array *result,
                                     silt_error *err) {
    size_t width = range->column->width;
    const char *starts = silt_arrow_items(range, 1, width),
               *sizes = silt_arrow_items(range, 2, width);
    int32_t *offsets = result->offsets = silt_block_alloc((range->count + 1) * sizeof(int32_t));
    TRY_ALLOC(offsets);
    offsets[0] = 0;
    for (size_t row = 0; row < range->count; row++) {
        int64_t size =
            silt_arrow_is_live(range, result, row) ? silt_arrow_integer(sizes, width, row) : 0;
        int64_t start = size ? silt_arrow_integer(starts, width, row) : 0;
        if (size < 0 || start < 0 || start > INT64_MAX - size)
            return silt_arrow_invalid(range->column, "a view is out of range", err);
        if ((size_t)size + (size_t)offsets[row] > range->reader->copy_limit)
            return silt_array_too_large(err);
        offsets[row + 1] = offsets[row] + (int32_t)size;
    }
    size_t count = (size_t)offsets[range->count];
    SCOPED(silt_block_drop) int64_t *positions = silt_block_alloc(count * sizeof *positions);
    TRY_ALLOC(positions);
    for (size_t row = 0; row < range->count; row++) {
        int64_t next = silt_arrow_integer(starts, width, row);
        for (int32_t i = offsets[row]; i < offsets[row + 1]; i++) positions[i] = next++;
    }
    return gather(child_of(range, 0), positions, count, &result->children[0], err);
}

ALWAYS_INLINE void load_codes(const char *codes, size_t width, bool is_unsigned, size_t count,
                              int64_t *out) {
    uint64_t mask = is_unsigned ? UINT64_MAX >> (64 - 8 * width) : UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        out[i] = (int64_t)((uint64_t)silt_arrow_integer(codes, width, i) & mask);
}

static silt_status find_codes(const silt_arrow_range *range, const silt_array *nulls,
                              int64_t *positions, silt_error *err) {
    const silt_arrow_column *codes = range->column->children;
    const char *items = silt_arrow_items(range, 1, codes->width);
    bool is_unsigned = codes->layout == SILT_ARROW_UNSIGNED;
    switch (codes->width) {
    case 1: load_codes(items, 1, is_unsigned, range->count, positions); break;
    case 2: load_codes(items, 2, is_unsigned, range->count, positions); break;
    case 4: load_codes(items, 4, is_unsigned, range->count, positions); break;
    default: load_codes(items, 8, is_unsigned, range->count, positions);
    }
    int64_t size = range->array->dictionary->length;
    for (size_t row = 0; row < range->count; row++) {
        if (!silt_arrow_is_live(range, nulls, row))
            positions[row] = -1;
        else if (positions[row] < 0 || positions[row] >= size)
            return silt_arrow_invalid(range->column, "a code is outside its dictionary", err);
    }
    return SILT_OK;
}

static silt_status find_runs(const silt_arrow_range *range, const silt_array *nulls,
                             int64_t *positions, silt_error *err) {
    silt_arrow_range runs = child_of(range, 0);
    TRY(check_shape(&runs, err));
    if (runs.array->null_count > 0)
        return silt_arrow_invalid(range->column, "a run has no end", err);
    size_t width = runs.column->width, count = (size_t)runs.array->length, run = 0;
    const char *ends = silt_arrow_items(&runs, 1, width);
    int64_t at = range->array->offset + (int64_t)range->first;
    for (size_t high = count; run < high;) {
        size_t middle = run + (high - run) / 2;
        if (silt_arrow_integer(ends, width, middle) <= at)
            run = middle + 1;
        else
            high = middle;
    }
    for (size_t row = 0; row < range->count; run++) {
        int64_t end = run < count ? silt_arrow_integer(ends, width, run) : 0;
        if (end <= at)
            return silt_arrow_invalid(range->column, "its runs do not cover its rows in order",
                                      err);
        for (; at < end && row < range->count; at++, row++)
            positions[row] = silt_arrow_is_live(range, nulls, row) ? (int64_t)run : -1;
    }
    return SILT_OK;
}

static silt_status import_encoded(const silt_arrow_range *range, const silt_array *nulls,
                                  silt_array **out, silt_error *err) {
    SCOPED(silt_block_drop) int64_t *positions = silt_block_alloc(range->count * sizeof *positions);
    TRY_ALLOC(positions);
    TRY((range->column->layout == SILT_ARROW_RUNS ? find_runs : find_codes)(range, nulls, positions,
                                                                            err));
    return gather(child_of(range, 1), positions, range->count, out, err);
}

silt_status silt_arrow_import(const silt_arrow_range *range, silt_array **out, silt_error *err) {
    const silt_arrow_column *column = range->column;
    if (range->count > 0) TRY(check_shape(range, err));
    if (range->count == 0 || column->layout == SILT_ARROW_NULL) { /* These need no buffers. */
        TRY_ALLOC(*out = silt_array_nulls(column->type, range->count));
        return SILT_OK;
    }
    SCOPED(silt_array_drop) silt_array *result = silt_array_new(column->type, range->count);
    TRY_ALLOC(result && import_validity(range, result));
    switch (column->layout) {
    case SILT_ARROW_DICTIONARY:
    case SILT_ARROW_RUNS: return import_encoded(range, result, out, err);
    case SILT_ARROW_STRUCT: TRY(import_struct(range, result, err)); break;
    case SILT_ARROW_LIST:
    case SILT_ARROW_FIXED_LIST: TRY(import_list(range, result, err)); break;
    case SILT_ARROW_LIST_VIEWS: TRY(import_list_views(range, result, err)); break;
    default: TRY(silt_arrow_import_atoms(range, result, err));
    }
    if (column->type->id == SILT_TYPE_VARIANT) TRY(check_variants(range, result, err));
    *out = MOVE(result);
    return SILT_OK;
}
