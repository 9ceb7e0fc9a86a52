#include "table/define/dropped_columns.h"

#include "log/column_mapping.h"
#include "log/row_tracking.h"
#include "table/scan/data_file.h"

static bool has_other_fields(const silt_type *stored, const silt_type *table) {
    if (stored->id != table->id) return false;
    for (size_t i = 0; i < stored->field_count; i++) {
        ptrdiff_t found = (ptrdiff_t)i;
        if (stored->id == SILT_TYPE_STRUCT)
            found = silt_type_find_physical(table, stored->fields[i].name);
        if (found < 0 || (size_t)found >= table->field_count ||
            has_other_fields(stored->fields[i].type, table->fields[found].type))
            return true;
    }
    return false;
}

silt_status silt_holds_dropped_columns(silt_snapshot *table, const silt_file_action *file,
                                       bool *out, silt_error *err) {
    const silt_metadata *metadata = silt_snapshot_metadata(table);
    *out = false;
    if (metadata->mapping == SILT_MAPPING_NONE) return SILT_OK;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_parquet_drop) silt_parquet_file *parquet = NULL;
    const silt_type *expected = metadata->schema, *stored;
    const silt_parquet_column *columns;
    silt_row_columns names;
    if (silt_row_tracking_columns(metadata, &names))
        TRY_ALLOC(expected = silt_with_row_columns(expected, names, &scratch));
    TRY(silt_data_file_open(silt_snapshot_store(table), silt_snapshot_root(table), metadata, file,
                            &(silt_type){.id = SILT_TYPE_STRUCT}, &scratch, &parquet, &columns,
                            err));
    TRY(silt_parquet_schema_with_nanos(parquet, &scratch, &stored, err));
    *out = has_other_fields(stored, expected);
    return SILT_OK;
}
