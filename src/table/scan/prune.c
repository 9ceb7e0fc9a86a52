#include "table/scan/prune.h"
#include "column/builder.h"
#include "log/partition_value.h"
#include "log/stats.h"

static silt_status read_partition_column(const silt_scan_spec *spec, size_t partition,
                                         const silt_bytes *const *values, size_t count,
                                         silt_array **out, silt_error *err) {
    const silt_field *field = &spec->source->fields[spec->metadata->partition_columns[partition]];
    SCOPED(silt_builder_release) silt_builder builder = {0};
    TRY(silt_builder_init(&builder, field->type, err));
    for (size_t i = 0; i < count; i++) {
        silt_value value;
        TRY(silt_partition_value_read(field, values[i][partition], spec->zone, &value, err));
        silt_builder_value(&builder, &value);
    }
    return silt_builder_finish(&builder, out, err);
}

silt_status silt_prune_partitions(const silt_scan_spec *spec, const silt_bytes *const *values,
                                  size_t count, uint8_t **keep, silt_error *err) {
    if (!spec->partition_condition || count == 0) {
        TRY_ALLOC(*keep = silt_bitmap_new(count, true));
        return SILT_OK;
    }
    SCOPED(silt_array_drop) silt_array *batch = silt_array_new(spec->source, count);
    SCOPED(silt_malloc_drop) bool *used = calloc(spec->source->field_count + 1, sizeof *used);
    TRY_ALLOC(batch && used);
    silt_expr_mark_columns(spec->partition_condition, used);
    for (size_t i = 0; i < spec->metadata->partition_count; i++) {
        size_t column = spec->metadata->partition_columns[i];
        if (used[column])
            TRY(read_partition_column(spec, i, values, count, &batch->children[column], err));
    }
    return silt_expr_select(spec->partition_condition, batch, keep, err);
}

silt_status silt_prune_may_match(const silt_scan_spec *spec, const silt_scan_task *task,
                                 silt_arena *scratch, bool *out, silt_error *err) {
    size_t count = spec->skip.column_count;
    *out = true;
    if (count == 0) return SILT_OK;
    silt_arena_reset(scratch);
    silt_field_path *paths = silt_arena_alloc(scratch, count * sizeof *paths);
    silt_bounds *bounds = silt_arena_alloc(scratch, count * sizeof *bounds);
    TRY_ALLOC(paths && bounds);
    for (size_t i = 0; i < count; i++) paths[i] = spec->skip.columns[i].path;
    int64_t rows;
    TRY(silt_stats_read(&task->file, spec->source, paths, count, scratch, bounds, &rows, err));
    TRY(silt_scan_task_bounds(spec, task, bounds, err));
    *out = silt_skip_rule_may_match(&spec->skip, bounds);
    return SILT_OK;
}
