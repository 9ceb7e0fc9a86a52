#include "table/scan/data_file.h"

#include "store/location.h"
#include "table/scan/spec.h"

/* A remove need not have a size. A logged row count may be a writer's mistake, so it proves
 * nothing. */
static silt_status check_size(const silt_parquet_file *file, const silt_file_action *action,
                              const char *location, silt_error *err) {
    int64_t size = (int64_t)silt_parquet_file_size(file);
    if (action->size <= 0 || size == action->size) return SILT_OK;
    return silt_fail(err, SILT_CORRUPT,
                     "the data file '%s' has %" PRId64 " bytes, and the log says %" PRId64
                     ": it is not the file that was committed; restore it",
                     location, size, action->size);
}

silt_status silt_data_file_open(silt_store *store, const char *root, const silt_metadata *metadata,
                                const silt_file_action *action, const silt_type *wanted,
                                silt_arena *arena, silt_parquet_file **file,
                                const silt_parquet_column **columns, silt_error *err) {
    const char *location;
    TRY(silt_location_from_uri(root, action->path, arena, &location, err));
    silt_status status = silt_parquet_open_sized(store, location, action->size, file, err);
    if (status == SILT_NOT_FOUND)
        return silt_fail_as(err, SILT_NOT_FOUND, "FAILED_READ_FILE.FILE_NOT_EXIST",
                            "the table lists the data file '%s', which is missing; restore it, or "
                            "read a newer version if VACUUM removed it",
                            location);
    TRY(status);
    TRY(check_size(*file, action, location, err));
    if (!silt_properties_get(metadata->configuration, SILT_EXACT_TIMESTAMPS_KEY))
        silt_parquet_truncate_timestamps(*file);
    silt_field_match match =
        metadata->mapping == SILT_MAPPING_ID ? SILT_MATCH_ID : SILT_MATCH_PHYSICAL_NAME;
    return silt_parquet_resolve(*file, wanted, match, arena, columns, err);
}
