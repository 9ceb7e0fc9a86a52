#include "table/data_file.h"

#include "store/location.h"
#include "table/scan_spec.h"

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
    if (!silt_properties_get(metadata->configuration, SILT_EXACT_TIMESTAMPS_KEY))
        silt_parquet_truncate_timestamps(*file);
    silt_field_match match =
        metadata->mapping == SILT_MAPPING_ID ? SILT_MATCH_ID : SILT_MATCH_PHYSICAL_NAME;
    return silt_parquet_resolve(*file, wanted, match, arena, columns, err);
}
