#include "table/convert/convert.h"

#include "table/convert/partitions.h"
#include "table/define/stored.h"

static silt_status partition_names(const silt_type *partitions, silt_arena *arena, silt_names *out,
                                   silt_error *err) {
    const char **names = ARENA_NEW(arena, const char *, partitions->field_count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < partitions->field_count; i++) names[i] = partitions->fields[i].name;
    *out = (silt_names){names, partitions->field_count};
    return SILT_OK;
}

silt_status silt_convert_commit(silt_store *store, const silt_conversion *conversion,
                                const silt_convert_request *request, silt_arena *spent,
                                silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    silt_table_definition definition = {.schema =
                                            silt_schema_without_rules(&scratch, conversion->schema),
                                        .properties = request->properties,
                                        .name = request->name,
                                        .description = request->description};
    TRY_ALLOC(definition.schema);
    TRY(partition_names(conversion->partitions, &scratch, &definition.partition_by, err));
    TRY(silt_transaction_begin(store, conversion->root, NULL, &transaction, err));
    TRY(silt_transaction_define(transaction, &definition, err));
    TRY(silt_stored_check_none(silt_transaction_metadata(transaction), err));
    if (request->dry_run) return SILT_OK;

    bool has_statistics = request->statistics != SILT_STATISTICS_NONE;
    size_t count = conversion->names.count;
    for (size_t i = 0; i < count; i++)
        if (conversion->row_counts[i] > 0 || !has_statistics)
            TRY(silt_transaction_add(transaction, &conversion->adds[i], SILT_FILE_EXISTING, err));

    SCOPED(silt_buffer_release) silt_buffer partitioned_by = {0};
    silt_json_write_names(&partitioned_by, definition.partition_by.items,
                          definition.partition_by.count);
    silt_property parameters[] = {{"numFiles", silt_arena_format(&scratch, "%zu", count)},
                                  {"partitionedBy", silt_buffer_copy(&partitioned_by, &scratch)},
                                  {"collectStats", has_statistics ? "true" : "false"},
                                  {"sourceFormat", "parquet"}};
    TRY_ALLOC(parameters[0].value && parameters[1].value);
    silt_operation operation = {.name = "CONVERT",
                                .parameters = {parameters, COUNT_OF(parameters)},
                                .metrics = &(silt_metric){"numConvertedFiles", (int64_t)count},
                                .metric_count = 1,
                                .always_checkpoint = true,
                                .extras = request->extras};
    if (spent) silt_arena_release(spent);
    return silt_transaction_commit(transaction, &operation, NULL, err);
}

/* Names the command that rewrites refused files, provided that it could read them. */
static void suggest_rewriting(silt_store *store, silt_conversion conversion,
                              const silt_convert_request *request, silt_arena *arena,
                              silt_error *refusal) {
    silt_convert_request reading = *request;
    reading.statistics = SILT_STATISTICS_NONE;
    reading.only_reading = true;
    if (silt_convert_execute(store, &conversion, &reading, arena, NULL) != SILT_OK) return;
    SCOPED(silt_buffer_release) silt_buffer command = {0};
    SCOPED(silt_buffer_release) silt_buffer columns = {0};
    silt_buffer_text(&command, "silt write ./new_table ");
    silt_quote_for_shell(&command, conversion.root);
    for (size_t i = 0; i < conversion.partitions->field_count; i++)
        silt_buffer_format(&columns, i ? ",%s" : "%s", conversion.partitions->fields[i].name);
    if (columns.size > 0) {
        silt_buffer_text(&command, " --partition-by ");
        silt_quote_for_shell(&command, silt_buffer_string(&columns));
    }
    silt_error_suffix(refusal,
                      "\nTo rewrite the files as a new table, run:\n  %s --input-format parquet%s",
                      silt_buffer_string(&command),
                      refusal->status == SILT_UNSUPPORTED ? " --truncate-timestamps" : "");
}

static silt_status describe_table(const silt_type *schema, const silt_type *partitions,
                                  silt_arena *arena, silt_convert_result *out, silt_error *err) {
    TRY_ALLOC(partitions && (out->partitioned_by = silt_columns_sql(partitions, arena)));
    TRY_ALLOC(out->schema = silt_columns_sql(schema, arena));
    return SILT_OK;
}

static silt_status describe_existing(const silt_metadata *metadata, silt_arena *arena,
                                     silt_convert_result *out, silt_error *err) {
    silt_field *fields = ARENA_NEW(arena, silt_field, metadata->partition_count);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < metadata->partition_count; i++)
        fields[i] = *silt_partition_field(metadata, i);
    *out = (silt_convert_result){.was_delta = true};
    return describe_table(metadata->schema,
                          silt_struct_type(arena, fields, metadata->partition_count), arena, out,
                          err);
}

silt_status silt_convert_folder(silt_store *store, const char *root,
                                const silt_convert_request *request, silt_arena *arena,
                                silt_convert_result *out, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *existing = NULL;
    TRY(silt_snapshot_find(store, root, &existing, err));
    if (existing) return describe_existing(silt_snapshot_metadata(existing), arena, out, err);

    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_conversion conversion;
    TRY(silt_convert_plan(store, root, request, &scratch, &conversion, err));
    silt_error caught;
    if (silt_convert_execute(store, &conversion, request, &scratch, &caught) != SILT_OK) {
        if (caught.status == SILT_UNSUPPORTED || caught.status == SILT_INVALID)
            suggest_rewriting(store, conversion, request, &scratch, &caught);
        return silt_error_forward(&caught, err);
    }
    *out = (silt_convert_result){.files = conversion.names.count};
    for (size_t i = 0; i < conversion.names.count; i++) {
        out->bytes += (uint64_t)conversion.adds[i].size;
        out->rows += (uint64_t)conversion.row_counts[i];
    }
    TRY(describe_table(conversion.schema, conversion.partitions, arena, out, err));
    return silt_convert_commit(store, &conversion, request, &scratch, err);
}
