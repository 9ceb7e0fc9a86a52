/* Each column in turn refines an id for each row, and a counting sort on the ids gives the order.
 */
#include "table/write/partition.h"

#include "base/block.h"
#include "parquet/write_dictionary.h"

typedef struct numbering {
    size_t row_count, id_count;
    uint32_t *ids; /* In order of first sight; not filled in while there is only one. */
    uint32_t *codes;
    uint64_t *pairs;
} numbering;

static void numbering_release(numbering *rows) {
    silt_block_free(rows->ids);
    silt_block_free(rows->codes);
    silt_block_free(rows->pairs);
}

static bool number_values(size_t width, const silt_dense_values *values, uint32_t *codes,
                          size_t *code_count) {
    SCOPED(silt_dictionary_release) silt_dictionary dictionary = {0};
    if (!silt_dictionary_encode(&dictionary, width, values, codes)) return false;
    *code_count = dictionary.count;
    return true;
}

/* Splits the ids by the codes, and by whether `column` is null. */
static bool refine(numbering *rows, const silt_array *column) {
    size_t count = rows->row_count;
    uint64_t *pairs = rows->pairs;
    if (rows->id_count == 1) memset(rows->ids, 0, count * sizeof *rows->ids);
    for (size_t i = 0; i < count; i++) pairs[i] = (uint64_t)rows->ids[i] << 32 | rows->codes[i];
    for (size_t i = 0; column->validity && i < count; i++)
        if (!silt_bit_get(column->validity, i)) pairs[i] |= UINT32_MAX;
    silt_dense_values values = {.count = count, .data = pairs};
    return number_values(sizeof *pairs, &values, rows->ids, &rows->id_count);
}

static bool add_column(numbering *rows, const silt_array *column) {
    if (column->null_count == column->length) return true;
    silt_stored_leaf leaf = silt_stored_leaf_of(column->type);
    SCOPED(silt_dense_release) silt_dense_values values = {0};
    if (!silt_dense_load(&values, &leaf, &(silt_leaf_values){column, 0, rows->row_count}))
        return false;
    size_t width = silt_dense_width(&leaf), code_count;
    if (rows->id_count == 1 && !column->validity)
        return number_values(width, &values, rows->ids, &rows->id_count);
    if (!number_values(width, &values, rows->codes, &code_count)) return false;
    return (code_count == 1 && !column->validity) || refine(rows, column);
}

static bool sort_by_id(const numbering *rows, silt_partition_runs *out) {
    const uint32_t *ids = rows->ids;
    size_t count = rows->row_count;
    int32_t *ends = out->ends = silt_block_zeroed(rows->id_count * sizeof *ends);
    if (!ends) return false;
    out->count = rows->id_count;
    if (rows->id_count == 1) {
        ends[0] = (int32_t)count;
        return true;
    }
    size_t changes = 0;
    for (size_t i = 1; i < count; i++) changes += ids[i] != ids[i - 1];
    if (changes + 1 == rows->id_count) {
        for (size_t i = 0; i < count; i++) ends[ids[i]] = (int32_t)i + 1;
        return true;
    }

    int32_t *order = out->order = silt_block_alloc(count * sizeof *order);
    if (!order) return false;
    for (size_t i = 0; i < count; i++) ends[ids[i]]++;
    for (int32_t id = 0, start = 0; id < (int32_t)rows->id_count; id++) {
        int32_t size = ends[id];
        ends[id] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) order[ends[ids[i]]++] = (int32_t)i;
    return true;
}

silt_status silt_partition_rows(const silt_array *batch, const size_t *columns, size_t count,
                                silt_partition_runs *out, silt_error *err) {
    SCOPED(numbering_release) numbering rows = {.row_count = batch->length, .id_count = 1};
    if (count > 0 && batch->length > 1) {
        rows.ids = silt_block_alloc(batch->length * sizeof *rows.ids);
        rows.codes = silt_block_alloc(batch->length * sizeof *rows.codes);
        rows.pairs = silt_block_alloc(batch->length * sizeof *rows.pairs);
        TRY_ALLOC(rows.ids && rows.codes && rows.pairs);
        for (size_t i = 0; i < count; i++)
            TRY_ALLOC(add_column(&rows, batch->children[columns[i]]));
    }
    TRY_ALLOC(sort_by_id(&rows, out));
    return SILT_OK;
}

void silt_partition_runs_release(silt_partition_runs *runs) {
    silt_block_drop(&runs->ends);
    silt_block_drop(&runs->order);
}
