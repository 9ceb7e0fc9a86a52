#include "table/optimize/order.h"

#include "base/limits.h"
#include "log/clustering.h"
#include "log/features.h"
#include "log/stats.h"

static silt_status check_zorder_column(const silt_metadata *metadata, silt_field_path path,
                                       silt_names names, silt_arena *arena, silt_error *err) {
    const char *name = silt_column_path_text(names, arena);
    TRY_ALLOC(name);
    for (size_t i = 0; i < metadata->partition_count; i++)
        if (metadata->partition_columns[i] == path.steps[0])
            return silt_fail_as(err, SILT_INVALID, "DELTA_ZORDERING_ON_PARTITION_COLUMN",
                                "%s partitions the table, so each file has one value of it "
                                "already; leave it out of ZORDER BY",
                                name);
    const silt_field_path *indexed;
    size_t indexed_count;
    TRY(silt_stats_columns(metadata, arena, &indexed, &indexed_count, err));
    if (path.depth == names.count && silt_path_is_among(path, indexed, indexed_count) &&
        !silt_type_is_nested(silt_field_at(metadata->schema, path)->type))
        return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS",
                        "%s gets no statistics, so sorting by it would skip no file; choose a "
                        "column of single values, and name it in 'delta.dataSkippingStatsColumns'",
                        name);
}

static silt_status check_request(silt_snapshot *table, const silt_optimize_request *request,
                                 size_t clustering_count, silt_error *err) {
    bool may_cluster = silt_protocol_has(silt_snapshot_protocol(table), "clustering");
    if (may_cluster && request->where)
        return silt_fail_as(err, SILT_INVALID, "DELTA_CLUSTERING_WITH_PARTITION_PREDICATE",
                            "a clustered table has no partitions to choose from; leave out WHERE");
    if (may_cluster && request->zorder_by.count)
        return silt_fail_as(err, SILT_INVALID, "DELTA_CLUSTERING_WITH_ZORDER_BY",
                            "a clustered table is sorted by its clustering columns; leave out "
                            "ZORDER BY, or change them with ALTER TABLE ... CLUSTER BY");
    if (request->kind == SILT_OPTIMIZE_FULL && clustering_count == 0)
        return silt_fail_as(err, SILT_INVALID, "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED",
                            "FULL is for a table with clustering columns; leave it out");
    if (MAX(request->zorder_by.count, clustering_count) > SILT_MAX_ZORDER_COLUMNS)
        return silt_fail(err, SILT_INVALID, "rows can be sorted by at most %d columns; name fewer",
                         SILT_MAX_ZORDER_COLUMNS);
    return SILT_OK;
}

silt_status silt_optimize_order(silt_snapshot *table, const silt_optimize_request *request,
                                silt_arena *arena, silt_optimize_task *model, const char **names,
                                silt_error *err) {
    const silt_metadata *metadata = silt_snapshot_metadata(table);
    silt_column_paths columns;
    TRY(silt_clustering_names(table, arena, &columns, err));
    TRY(check_request(table, request, columns.count, err));
    bool clusters = columns.count > 0;
    if (!clusters) columns = request->zorder_by;
    silt_field_path *paths = ARENA_NEW(arena, silt_field_path, columns.count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < columns.count; i++) {
        TRY(silt_column_path_resolve(metadata->schema, columns.items[i], arena, &paths[i], err));
        TRY(check_zorder_column(metadata, paths[i], columns.items[i], arena, err));
    }
    SCOPED(silt_buffer_release) silt_buffer json = {0};
    TRY(silt_column_paths_write_json(&json, columns, err));
    TRY_ALLOC(*names = silt_buffer_copy(&json, arena));
    model->columns = paths;
    model->column_count = columns.count;
    if (columns.count) model->curve = clusters ? SILT_CURVE_HILBERT : SILT_CURVE_Z;
    if (clusters) model->cluster_tag = *names;
    return SILT_OK;
}
