#include "table/convert/parquet_folder.h"

#include "table/convert/convert.h"
#include "table/scan/spec.h"

static silt_status plan(silt_store *store, const char *location,
                        const silt_convert_request *request, silt_arena *arena,
                        silt_conversion *out, silt_error *err) {
    silt_entry entry = {0};
    silt_error caught;
    silt_status status = store->ops->stat(store, location, &entry, &caught);
    if (status == SILT_NOT_FOUND && !store->is_remote)
        return silt_fail_as(err, SILT_NOT_FOUND, "PATH_NOT_FOUND",
                            "there is no file or folder '%s'; check the path", location);
    if (status != SILT_OK && status != SILT_NOT_FOUND) return silt_error_forward(&caught, err);
    if (status == SILT_NOT_FOUND || entry.is_folder)
        return silt_convert_plan(store, location, request, arena, out, err);

    entry.name = strrchr(location, '/') + 1;
    const char *root = silt_arena_copy(arena, location, MAX(entry.name - location - 1, 1));
    TRY_ALLOC(root);
    return silt_convert_plan_files(root, (silt_listing){&entry, 1}, request, arena, out, err);
}

silt_status silt_parquet_folder_open(silt_store *store, const char *location,
                                     const silt_parquet_folder_options *options,
                                     silt_snapshot **out, silt_error *err) {
    static const silt_property exactness = {SILT_EXACT_TIMESTAMPS_KEY, "true"};
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_convert_request request = {.infer_partitions = true,
                                    .zone = options->zone,
                                    .statistics = SILT_STATISTICS_FOOTERS,
                                    .only_reading = true,
                                    .progress = options->progress};
    silt_conversion found;
    TRY(plan(store, location, &request, &arena, &found, err));
    TRY(silt_convert_execute(store, &found, &request, &arena, err));

    size_t *positions = ARENA_NEW(&arena, size_t, found.partitions->field_count);
    TRY_ALLOC(positions);
    for (size_t i = 0; i < found.partitions->field_count; i++)
        TRY(silt_type_resolve(found.schema, found.partitions->fields[i].name, &positions[i], err));
    silt_metadata metadata = {.id = "",
                              .schema = found.schema,
                              .partition_columns = positions,
                              .partition_count = found.partitions->field_count,
                              .configuration = {&exactness, !options->truncate_timestamps},
                              .created_millis = -1};
    return silt_snapshot_of_files(store, found.root, &metadata, found.adds, found.names.count, out,
                                  err);
}
