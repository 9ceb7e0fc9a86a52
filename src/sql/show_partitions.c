/* SHOW PARTITIONS: the values of the partitions that have files, from the log alone. */
#include "base/block.h"
#include "column/builder.h"
#include "column/select.h"
#include "column/sort.h"
#include "log/partition_value.h"
#include "sql/statement.h"
#include "sql/target.h"

/* NULL when memory runs out. */
static const silt_type *partition_schema(const silt_metadata *table, silt_arena *arena) {
    silt_field *fields = ARENA_NEW(arena, silt_field, table->partition_count);
    if (!fields) return NULL;
    for (size_t i = 0; i < table->partition_count; i++) fields[i] = *silt_partition_field(table, i);
    const silt_type *schema = silt_struct_type(arena, fields, table->partition_count);
    return schema ? silt_type_copy_nullable(arena, schema) : NULL;
}

static silt_status read_live_partitions(silt_sql_context *context, silt_snapshot *table,
                                        const silt_type *schema, silt_array **out,
                                        silt_error *err) {
    const silt_file_list *files;
    TRY(silt_snapshot_files(table, SILT_FILES_BARE, &files, err));
    bool *is_read = ARENA_NEW(context->arena, bool, silt_file_list_partition_count(files));
    TRY_ALLOC(is_read);
    SCOPED(silt_builder_release) silt_builder rows = {0};
    TRY(silt_builder_init(&rows, schema, err));
    for (size_t file = 0; file < silt_file_list_count(files); file++) {
        uint32_t partition = silt_file_list_partitions(files)[file];
        if (is_read[partition]) continue;
        is_read[partition] = true;
        const silt_bytes *texts = silt_file_list_partition_values(files, partition);
        for (size_t i = 0; i < schema->field_count; i++) {
            silt_value value;
            TRY(silt_partition_value_read(&schema->fields[i], texts[i], context->zone, &value,
                                          err));
            silt_builder_value(&rows.children[i], &value);
        }
        silt_builder_close(&rows);
    }
    return silt_builder_finish(&rows, out, err);
}

/* Sets `is_excluded` for the rows that differ from one entry of the PARTITION clause. */
static silt_status exclude_others(silt_sql_context *context, silt_partition_spec spec,
                                  const silt_metadata *table, const silt_array *rows,
                                  bool *is_excluded, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *constant = NULL;
    size_t place;
    TRY(silt_partition_spec_resolve(context, spec, table, &place, &constant, err));
    if (!constant) return SILT_OK;
    silt_value wanted = silt_array_value(constant, 0);
    for (size_t row = 0; row < rows->length; row++) {
        silt_value value = silt_array_value(rows->children[place], row);
        is_excluded[row] |= value.is_null || wanted.is_null
                                ? value.is_null != wanted.is_null
                                : silt_value_compare(constant->type, &value, &wanted) != 0;
    }
    return SILT_OK;
}

/* Writers may spell one value in several ways, so rows can repeat. */
static silt_status sort_distinct(const silt_array *rows, const bool *is_excluded, silt_array **out,
                                 silt_error *err) {
    SCOPED(silt_sort_keys_release) silt_sort_keys keys = {0};
    SCOPED(silt_block_drop) int32_t *order = NULL;
    TRY(silt_sort_keys_encode(&keys, (const silt_array *const *)rows->children, NULL,
                              rows->child_count, rows->length, err));
    TRY(silt_sort_rows(&keys, &order, err));
    size_t count = 0;
    for (size_t i = 0; i < rows->length; i++) {
        bool repeats =
            count > 0 && silt_bytes_equal(silt_sort_key(&keys, (size_t)order[i]),
                                          silt_sort_key(&keys, (size_t)order[count - 1]));
        if (!repeats && !is_excluded[order[i]]) order[count++] = order[i];
    }
    return silt_array_take(rows, order, count, out, err);
}

silt_status silt_sql_show_partitions(silt_sql_context *context, silt_parser *parser,
                                     silt_stream **out, silt_error *err) {
    silt_table_name name;
    const silt_partition_spec *specs;
    size_t spec_count;
    silt_statement_skip_words(parser, 2);
    TRY(silt_table_name_parse(parser, &name, err));
    TRY(silt_partition_spec_parse(parser, &specs, &spec_count, err));
    TRY(silt_statement_end(parser, err));
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_target_find(context, name, &target, err));
    TRY(silt_target_open(context, &target, (silt_as_of){0}, &table, err));
    const silt_metadata *metadata = silt_snapshot_metadata(table);
    if (metadata->partition_count == 0)
        return silt_fail_as(
            err, SILT_INVALID, "DELTA_SHOW_PARTITION_IN_NON_PARTITIONED_TABLE",
            "the table at '%s' is not partitioned; see DESCRIBE DETAIL for its files", target.root);

    SCOPED(silt_arena_release) silt_arena types = {0};
    SCOPED(silt_array_drop) silt_array *live = NULL;
    SCOPED(silt_array_drop) silt_array *shown = NULL;
    const silt_type *schema = partition_schema(metadata, &types);
    TRY_ALLOC(schema);
    TRY(read_live_partitions(context, table, schema, &live, err));
    bool *is_excluded = ARENA_NEW(context->arena, bool, live->length);
    TRY_ALLOC(is_excluded);
    for (size_t i = 0; i < spec_count; i++)
        TRY(exclude_others(context, specs[i], metadata, live, is_excluded, err));
    TRY(sort_distinct(live, is_excluded, &shown, err));
    return silt_stream_of_batch(schema, shown, &types, out, err);
}
