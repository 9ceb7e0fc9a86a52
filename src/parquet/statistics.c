/* The bounds of row groups and pages, as far as their writers can be believed. */
#include "parquet/column.h"
#include "parquet/expand.h"
#include "parquet/pages.h"
#include "parquet/thrift.h"

#include <math.h>

/* The version that follows `prefix` in the writer's name, as major * 1000 + minor; else -1. */
static int writer_version(const silt_parquet_file *file, const char *prefix) {
    silt_bytes name = file->created_by;
    size_t at = strlen(prefix);
    if (name.size < at || memcmp(name.data, prefix, at) != 0) return -1;
    int parts[2] = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++, at++)
        for (; at < name.size && name.data[at] >= '0' && name.data[at] <= '9'; at++)
            parts[i] = MIN(parts[i] * 10 + (name.data[at] - '0'), 999);
    return parts[0] * 1000 + parts[1];
}

static bool written_before(const silt_parquet_file *file, const char *prefix, int major) {
    int version = writer_version(file, prefix);
    return version >= 0 && version < major * 1000;
}

static bool written_by_arrow_before(const silt_parquet_file *file, int major) {
    return writer_version(file, "parquet-cpp version ") >= 0 ||
           written_before(file, "parquet-cpp-arrow version ", major);
}

bool silt_parquet_is_by_silt(const silt_parquet_file *file) {
    return writer_version(file, "silt version ") >= 0;
}

bool silt_parquet_has_own_dictionaries(const silt_parquet_file *file) {
    static const char *const writers[] = {"silt version ", "parquet-mr version ",
                                          "parquet-rs version ", "delta-rs version "};
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (writer_version(file, writers[i]) >= 0) return true;
    return false;
}

bool silt_parquet_has_exact_details(const silt_parquet_file *file) {
    return silt_parquet_has_own_dictionaries(file) ||
           writer_version(file, "parquet-cpp-arrow version ") >= 12000;
}

/* Whether bounds were found by comparing values as their type does. */
static bool is_ordered_rightly(const silt_parquet_column *column, bool is_legacy) {
    const silt_parquet_element *element = column->node->element;
    bool is_bytes = element->physical >= SILT_PHYSICAL_BYTE_ARRAY;
    if (element->physical == SILT_PHYSICAL_INT96 || column->node->order == SILT_ORDER_UNKNOWN)
        return false;
    if (is_legacy || column->node->order == SILT_ORDER_UNSTATED)
        return !is_bytes && !element->is_unsigned;
    if (!is_bytes) return true;
    switch (element->logical) {
    case SILT_LOGICAL_DECIMAL: /* These compared the bytes of decimals wrongly. */
        return !written_by_arrow_before(column->file, 4) &&
               !written_before(column->file, "parquet-rs version ", 50);
    case SILT_LOGICAL_NONE:
    case SILT_LOGICAL_STRING:
    case SILT_LOGICAL_ENUM:
    case SILT_LOGICAL_JSON:
    case SILT_LOGICAL_BSON:
    case SILT_LOGICAL_UUID: return true;
    default: return false;
    }
}

/* Rebasing moves values before 1900, and not always in order. */
static bool may_be_rebased(const silt_parquet_column *column, const silt_value *value) {
    const int64_t days_to_1901 = -25202, micros_per_day = INT64_C(86400000000);
    int64_t unit = column->type->id == SILT_TYPE_DATE ? 1 : micros_per_day;
    return column->conversion.rebases && value->integer < days_to_1901 * unit;
}

static bool decode_bound(const silt_parquet_column *column, silt_bytes stored, silt_value *out) {
    const silt_conversion *conversion = &column->conversion;
    if (!stored.data) return false;
    if (conversion->kind == SILT_CONVERT_BYTES) {
        *out = (silt_value){.bytes = stored};
        return column->type->id == SILT_TYPE_BINARY || silt_utf8_is_valid(stored);
    }
    uint8_t wide[16];
    if (silt_conversion_widens_bytes(conversion)) {
        if (stored.size == 0 || !silt_decimal_bytes_widen(stored, wide)) return false;
        stored = (silt_bytes){(const char *)wide, sizeof wide};
    }
    silt_int128 converted;
    if (stored.size != conversion->stored_width ||
        silt_conversion_apply(conversion, stored.data, 1, &converted, NULL) != SILT_OK)
        return false;
    *out =
        silt_array_value(&(silt_array){.type = column->type, .length = 1, .values = &converted}, 0);
    return !may_be_rebased(column, out);
}

static bool is_free_of_nan(const silt_parquet_column *column, size_t group) {
    const silt_parquet_statistics *known = &silt_column_chunk(column, group)->statistics;
    if (!silt_type_is_floating(column->type) ||
        column->node->element->physical == SILT_PHYSICAL_INT32)
        return true;
    if (known->nan_count >= 0) return known->nan_count == 0;
    if (silt_bytes_is(silt_parquet_property(column->file, SILT_PARQUET_NAN_FREE_KEY), "true"))
        return true;
    /* From 1.10 until it counts NaN, parquet-mr orders it last, so it would be the maximum. */
    silt_value max;
    return writer_version(column->file, "parquet-mr version ") >= 1010 && !known->is_legacy &&
           decode_bound(column, known->max, &max) && !isnan(max.real);
}

static silt_bounds leaf_bounds(const silt_parquet_column *column,
                               const silt_parquet_statistics *known, size_t row_count,
                               bool free_of_nan, silt_arena *arena) {
    silt_bounds bounds = {.null_count = known->null_count, .row_count = (int64_t)row_count};
    /* These left the nulls of dictionary arrays out of the count. */
    if (written_by_arrow_before(column->file, 6) && silt_type_is_bytes(column->type))
        bounds.null_count = -1;
    if (column->node->definition == 0) bounds.null_count = 0;
    if (is_ordered_rightly(column, known->is_legacy) &&
        (!known->is_inexact || silt_type_is_bytes(column->type))) {
        bounds.has_min = decode_bound(column, known->min, &bounds.min);
        bounds.has_max = decode_bound(column, known->max, &bounds.max);
    }
    /* A value shows that a count of nothing but nulls is wrong. */
    bool has_value = known->max.size > 0 && known->max.data;
    if (has_value && bounds.null_count == bounds.row_count) bounds.null_count = -1;
    silt_bounds_trust(&bounds, column->type,
                      known->is_legacy ? SILT_BOUNDS_FROM_LEGACY_PARQUET : SILT_BOUNDS_FROM_PARQUET,
                      free_of_nan, arena);
    return bounds;
}

/* A leaf's null count also takes in nulls and empty lists below the node, but its histogram of
 * definition levels tells them apart. */
static int64_t nested_null_count(const silt_parquet_column *column, size_t group) {
    const silt_parquet_chunk *chunk = silt_column_chunk(column, group);
    if (column->node->definition == 0) return 0;
    silt_cursor in = silt_cursor_over(chunk->definition_histogram);
    size_t count = silt_thrift_list(&in, SILT_THRIFT_LIST, SILT_THRIFT_I64, 1);
    if (count != column->file->leaves[column->node->first_leaf]->definition + 1U) return -1;
    int64_t nulls = 0, left = chunk->entry_count;
    for (size_t level = 0; level < count; level++) {
        int64_t entries = silt_thrift_i64(&in, SILT_THRIFT_I64);
        if (entries < 0 || entries > left) return -1;
        left -= entries;
        if (level < column->node->definition) nulls += entries;
    }
    return in.failed || left != 0 ? -1 : nulls;
}

silt_bounds silt_column_chunk_bounds(const silt_parquet_column *leaf, size_t group,
                                     silt_arena *arena) {
    const silt_parquet_chunk *chunk = silt_column_chunk(leaf, group);
    return leaf_bounds(leaf, &chunk->statistics, (size_t)chunk->entry_count,
                       is_free_of_nan(leaf, group), arena);
}

silt_bounds silt_parquet_group_bounds(const silt_parquet_column *column, size_t group,
                                      silt_arena *arena) {
    size_t row_count = silt_parquet_group_rows(column->file, group);
    silt_bounds bounds = {.null_count = (int64_t)row_count, .row_count = (int64_t)row_count};
    if (!column->node || row_count == 0) return bounds;
    bool is_in_list = column->node->slot_repetition > 0;
    if (silt_column_is_leaf(column) && !is_in_list)
        return silt_column_chunk_bounds(column, group, arena);
    bounds.null_count = is_in_list ? -1 : nested_null_count(column, group);
    silt_bounds_trust(&bounds, column->type, SILT_BOUNDS_FROM_PARQUET, false, arena);
    return bounds;
}

typedef struct page_statistics {
    silt_parquet_statistics known;
    bool is_all_null;
} page_statistics;

static void read_index_list(silt_cursor *in, silt_thrift_field field, page_statistics *pages,
                            size_t count) {
    silt_thrift_type item = field.id == 1   ? SILT_THRIFT_TRUE
                            : field.id <= 3 ? SILT_THRIFT_BINARY
                                            : SILT_THRIFT_I64;
    if (silt_thrift_list(in, field.type, item, 1) != count) in->failed = true;
    for (page_statistics *page = pages; page < pages + count && !in->failed; page++) {
        switch (field.id) {
        case 1: page->is_all_null = silt_thrift_byte(in) == SILT_THRIFT_TRUE; break;
        case 2: page->known.min = silt_thrift_binary(in, item); break;
        case 3: page->known.max = silt_thrift_binary(in, item); break;
        case 5: page->known.null_count = silt_thrift_count(in, item); break;
        default: page->known.nan_count = silt_thrift_count(in, item);
        }
    }
}

static bool read_column_index(silt_bytes index, page_statistics *pages, size_t count) {
    silt_cursor in = silt_cursor_over(index);
    for (size_t i = 0; i < count; i++) pages[i].known.null_count = pages[i].known.nan_count = -1;
    THRIFT_FIELDS(&in, field) {
        if ((field.id >= 1 && field.id <= 3) || field.id == 5 || field.id == 8)
            read_index_list(&in, field, pages, count);
        else
            silt_thrift_skip(&in, field.type);
    }
    return !in.failed;
}

silt_status silt_parquet_page_bounds(const silt_parquet_column *column, size_t group,
                                     silt_arena *arena, const silt_page_bounds **pages,
                                     size_t *count, silt_error *err) {
    *pages = NULL;
    *count = 0;
    if (!silt_column_is_leaf(column) || column->node->slot_repetition > 0) return SILT_OK;
    const silt_parquet_chunk *chunk = silt_column_chunk(column, group);
    if (!chunk->column_index.offset) return SILT_OK;
    SCOPED(silt_malloc_drop) silt_page_location *locations = NULL;
    size_t found, size = (size_t)chunk->column_index.size;
    TRY(silt_page_locations_read(column->file, chunk, silt_parquet_group_rows(column->file, group),
                                 &locations, &found, err));
    if (found == 0) return SILT_OK;
    SCOPED(silt_window_release) silt_window window = {.file = column->file};
    silt_bytes index;
    TRY(silt_window_fetch(&window, (uint64_t)chunk->column_index.offset, size, &index, err));
    SCOPED(silt_malloc_drop) page_statistics *statistics = calloc(found, sizeof *statistics);
    silt_page_bounds *made = ARENA_NEW(arena, silt_page_bounds, found);
    TRY_ALLOC(statistics && made);
    if (!read_column_index((silt_bytes){index.data, size}, statistics, found)) return SILT_OK;

    bool free_of_nan = is_free_of_nan(column, group);
    for (size_t i = 0; i < found; i++) {
        /* Some writers mark a page as all null when they only lack its bounds, so just the null
         * count is believed. */
        silt_parquet_statistics *known = &statistics[i].known;
        size_t row_count = locations[i + 1].first_row - locations[i].first_row;
        if (statistics[i].is_all_null) {
            known->min = known->max = (silt_bytes){0};
            if (known->null_count != (int64_t)row_count) known->null_count = -1;
        }
        silt_bounds *bounds = &made[i].bounds;
        made[i].first_row = locations[i].first_row;
        *bounds =
            leaf_bounds(column, known, row_count, free_of_nan || known->nan_count == 0, arena);
        if (bounds->has_min) TRY_ALLOC(silt_value_keep(column->type, &bounds->min, arena));
        if (bounds->has_max) TRY_ALLOC(silt_value_keep(column->type, &bounds->max, arena));
    }
    *pages = made;
    *count = found;
    return SILT_OK;
}
