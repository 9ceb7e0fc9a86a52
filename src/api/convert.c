#include "table/convert/convert.h"
#include "api/arguments.h"
#include "base/settings.h"
#include "column/arrow.h"
#include "expr/parser.h"

silt_status silt_convert_request_read(const silt_convert_options *options, silt_arena *arena,
                                      silt_convert_request *out, silt_error *err) {
    *out = (silt_convert_request){.infer_partitions = options->infer_partitions,
                                  .statistics = options->statistics,
                                  .dry_run = options->dry_run,
                                  .name = options->name,
                                  .description = options->description,
                                  .progress = options->progress,
                                  .extras = {.custom_json = options->commit_info,
                                             .skip_checkpoint = options->skip_checkpoint}};
    if ((unsigned)options->statistics > SILT_STATISTICS_NONE)
        return silt_fail(err, SILT_INVALID,
                         "%u is no choice of statistics; use a SILT_STATISTICS_ value",
                         (unsigned)options->statistics);
    if (!!options->partitioned_by + !!options->partition_schema + options->infer_partitions > 1)
        return silt_fail(err, SILT_INVALID,
                         "the partition columns are given in two ways; list them or infer them");
    if (options->partitioned_by && options->partitioned_by[0])
        TRY(silt_schema_parse_sql(options->partitioned_by, arena, &out->partitions, err));
    if (options->partition_schema)
        TRY(silt_schema_import(options->partition_schema, arena, &out->partitions, err));
    TRY(silt_zone_from_name(options->time_zone, &out->zone, err));
    return silt_properties_from_list(options->properties, arena, &out->properties, err);
}

/* One allocation, so that silt_free frees it. */
static silt_convert_result *pack_result(silt_convert_result result) {
    size_t schema_size = strlen(result.schema) + 1,
           partitions_size = strlen(result.partitioned_by) + 1;
    silt_convert_result *packed = malloc(sizeof result + schema_size + partitions_size);
    if (!packed) return NULL;
    char *text = (char *)(packed + 1);
    result.schema = memcpy(text, result.schema, schema_size);
    result.partitioned_by = memcpy(text + schema_size, result.partitioned_by, partitions_size);
    *packed = result;
    return packed;
}

silt_status silt_convert(const char *path, const silt_convert_options *options,
                         silt_convert_result **out, silt_error *err) {
    READ_OPTIONS(silt_convert_options, chosen, options);
    TRY(silt_settings_check(err));
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_store_drop) silt_store *store = NULL;
    silt_convert_request request;
    silt_convert_result result;
    const char *root;
    TRY(silt_convert_request_read(&chosen, &arena, &request, err));
    TRY(silt_store_open(path, chosen.storage, &arena, &store, &root, err));
    TRY(silt_convert_folder(store, root, &request, &arena, &result, err));
    if (!out || (*out = pack_result(result))) return SILT_OK;
    return silt_result_status(silt_no_memory(err), !chosen.dry_run, err);
}
