/* Reads a column: its leaves first, then each nested array from the levels of one leaf under it. */
#include "base/block.h"
#include "column/variant.h"
#include "parquet/column.h"
#include "parquet/leaf.h"

/* A tree like that of the columns. */
struct silt_parquet_reader {
    const silt_parquet_column *column;
    struct silt_parquet_reader *children;
    /* Of a leaf; or, for its levels alone, of a nested column none of whose fields the file has. */
    silt_leaf_reader *leaf;
    const silt_entry_levels *levels;
    size_t next_row, row_count; /* Of the root. */
};

static void release(silt_parquet_reader *reader) {
    for (size_t i = 0; reader->children && i < reader->column->type->field_count; i++)
        release(&reader->children[i]);
    if (reader->leaf) silt_leaf_reader_release(reader->leaf);
    free(reader->leaf);
    free(reader->children);
}

void silt_parquet_reader_drop(silt_parquet_reader **reader) {
    if (*reader) release(*reader);
    silt_malloc_drop(reader);
}

static bool open_leaf(silt_parquet_reader *reader, size_t group, bool gives_levels) {
    const silt_parquet_column *column = reader->column;
    const silt_parquet_node *node = column->file->leaves[column->node->first_leaf];
    if (!(reader->leaf = calloc(1, sizeof *reader->leaf))) return false;
    silt_chunk_reader_init(&reader->leaf->chunk, column->file, group, node,
                           silt_column_is_leaf(column) ? &column->conversion : NULL);
    reader->leaf->keeps_levels = gives_levels || node->slot_repetition > 0;
    reader->levels = &reader->leaf->levels;
    return true;
}

static bool open_node(silt_parquet_reader *reader, const silt_parquet_column *column, size_t group,
                      bool gives_levels) {
    reader->column = column;
    if (!column->node) return true;
    if (silt_column_is_leaf(column)) return open_leaf(reader, group, gives_levels);
    size_t count = column->type->field_count;
    if (!(reader->children = calloc(count + 1, sizeof *reader->children))) return false;
    for (size_t i = 0; i < count; i++) {
        if (!open_node(&reader->children[i], &column->children[i], group, !reader->levels))
            return false;
        if (!reader->levels) reader->levels = reader->children[i].levels;
    }
    return reader->levels || open_leaf(reader, group, true);
}

silt_status silt_parquet_reader_open(const silt_parquet_column *column, size_t group, bool may_code,
                                     silt_parquet_reader **out, silt_error *err) {
    SCOPED(silt_parquet_reader_drop) silt_parquet_reader *reader = calloc(1, sizeof *reader);
    TRY_ALLOC(reader && open_node(reader, column, group, false));
    reader->row_count = silt_parquet_group_rows(column->file, group);
    if (silt_column_is_leaf(column)) reader->leaf->may_code = may_code;
    *out = MOVE(reader);
    return SILT_OK;
}

static silt_status disagreement(const silt_parquet_column *column, silt_error *err) {
    return silt_parquet_damaged(column->file, err, "the parts of a nested column do not agree");
}

/* Gives the children that the file lacks, and checks the others against `array`. */
static silt_status complete_children(const silt_parquet_column *column, silt_array *array,
                                     silt_error *err) {
    size_t length = array->offsets ? (size_t)array->offsets[array->length] : array->length;
    size_t inherited_nulls = array->offsets ? 0 : array->null_count;
    for (size_t i = 0; i < array->child_count; i++) {
        const silt_field *field = &array->type->fields[i];
        if (!array->children[i])
            TRY_ALLOC(array->children[i] = silt_array_nulls(field->type, length));
        silt_array *child = array->children[i];
        if (child->length != length) return disagreement(column, err);
        /* Arrow's consumers want a field that cannot be null to be valid under a null struct. */
        if (!field->nullable && column->children[i].node && child->null_count == inherited_nulls)
            silt_array_set_validity(child, NULL);
    }
    if (array->type->id == SILT_TYPE_MAP && array->children[0]->children[0]->null_count > 0)
        return silt_fail_as(err, SILT_BAD_VALUE, "NULL_MAP_KEY",
                            "column `%s` of '%s' holds a map with a null key; rewrite the file "
                            "without it",
                            column->node->element->name, column->file->path);
    return SILT_OK;
}

static silt_status read_node(silt_parquet_reader *reader, const silt_rows *rows, silt_array **out,
                             silt_error *err) {
    const silt_parquet_column *column = reader->column;
    if (reader->leaf) TRY(silt_leaf_read(reader->leaf, rows, out, err));
    if (!reader->children) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *array = silt_array_new(column->type, 0);
    TRY_ALLOC(array);
    for (size_t i = 0; i < array->child_count; i++)
        TRY(read_node(&reader->children[i], rows, &array->children[i], err));
    SCOPED(silt_slots_release) silt_slots slots = {0};
    TRY_ALLOC(silt_slots_find(reader->levels, column->node, &slots));
    array->length = slots.count;
    array->offsets = MOVE(slots.offsets);
    silt_array_set_validity(array, MOVE(slots.validity));
    TRY(complete_children(column, array, err));
    if (!column->is_variant) {
        *out = MOVE(array);
        return SILT_OK;
    }
    silt_status status = silt_variant_unshred(array, out, err);
    if (status != SILT_OK) silt_error_prefix(err, "in '%s': ", column->file->path);
    return status;
}

silt_status silt_parquet_read(silt_parquet_reader *reader, size_t first, size_t count,
                              const uint8_t *keep, silt_array **out, silt_error *err) {
    const silt_parquet_column *column = reader->column;
    if (first < reader->next_row || first > reader->row_count || count > reader->row_count - first)
        return silt_fail(err, SILT_INVALID, "rows of '%s' were asked for out of order or range",
                         column->file->path);
    size_t kept = keep ? silt_bitmap_count(keep, 0, count) : count;
    silt_rows rows = {first, first + count, kept < count ? keep : NULL, kept};
    reader->next_row = SIZE_MAX; /* After a failure, the decoders are in no state to go on. */
    SCOPED(silt_array_drop) silt_array *array = NULL;
    TRY(read_node(reader, &rows, &array, err));
    if (!array) TRY_ALLOC(array = silt_array_nulls(column->type, kept));
    if (array->length != kept) return disagreement(column, err);
    reader->next_row = rows.end;
    *out = MOVE(array);
    return SILT_OK;
}
