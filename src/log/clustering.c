#include "log/clustering.h"

#include "log/column_mapping.h"
#include "log/features.h"
#include "log/stats.h"
#include "log/transaction_state.h"

enum { MOST_COLUMNS = 4 };

static silt_status read_path(const silt_json *names, const silt_type *type, silt_arena *arena,
                             silt_field_path *out, silt_error *err) {
    size_t *steps = ARENA_NEW(arena, size_t, silt_json_count(names));
    TRY_ALLOC(steps);
    *out = (silt_field_path){steps, 0};
    ptrdiff_t found = -1;
    for (const silt_json *name = silt_json_elements(names); name; name = name->next) {
        found = silt_json_string(name) ? silt_type_find_physical(type, name->text.data) : -1;
        if (found < 0) break;
        steps[out->depth++] = (size_t)found;
        type = type->fields[found].type;
    }
    if (found >= 0) return SILT_OK;
    return silt_fail(err, SILT_CORRUPT,
                     "the table is clustered by a column that it does not have; choose others "
                     "with ALTER TABLE ... CLUSTER BY");
}

static silt_status read_columns(const char *configuration, const silt_type *schema,
                                silt_arena *arena, silt_field_path **columns, size_t *count,
                                silt_error *err) {
    const silt_json *json = NULL;
    if (configuration) TRY(silt_json_parse(silt_bytes_of(configuration), arena, &json, err));
    const silt_json *list = silt_json_get(json, "clusteringColumns");
    TRY_ALLOC(*columns = ARENA_NEW(arena, silt_field_path, silt_json_count(list)));
    *count = 0;
    for (const silt_json *names = silt_json_elements(list); names; names = names->next)
        TRY(read_path(names, schema, arena, &(*columns)[(*count)++], err));
    return SILT_OK;
}

silt_status silt_clustering_columns(silt_snapshot *snapshot, silt_arena *arena,
                                    const silt_field_path **columns, size_t *count,
                                    silt_error *err) {
    const char *configuration = NULL;
    if (silt_protocol_has(silt_snapshot_protocol(snapshot), "clustering"))
        TRY(silt_snapshot_domain(snapshot, SILT_CLUSTERING_DOMAIN, &configuration, err));
    return read_columns(configuration, silt_snapshot_metadata(snapshot)->schema, arena,
                        (silt_field_path **)columns, count, err);
}

static silt_status refuse_column(const silt_type *schema, silt_field_path column,
                                 const char *class_name, const char *reason, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer name = {0};
    silt_path_write_sql(&name, schema, column);
    return silt_fail_as(err, SILT_INVALID, class_name, "the clustering column %s %s",
                        silt_buffer_string(&name), reason);
}

bool silt_path_is_among(silt_field_path path, const silt_field_path *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (paths[i].depth == path.depth &&
            memcmp(paths[i].steps, path.steps, path.depth * sizeof *path.steps) == 0)
            return true;
    return false;
}

static silt_status check_columns(const silt_metadata *metadata, const silt_field_path *columns,
                                 size_t count, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_type *schema = metadata->schema;
    const silt_field_path *indexed;
    size_t indexed_count;
    if (count > MOST_COLUMNS)
        return silt_fail_as(err, SILT_INVALID, "DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS",
                            "CLUSTER BY names %zu columns; keep at most %d", count, MOST_COLUMNS);
    TRY(silt_stats_columns(metadata, &scratch, &indexed, &indexed_count, err));
    for (size_t i = 0; i < count; i++) {
        if (silt_path_is_among(columns[i], columns, i))
            return refuse_column(schema, columns[i], "DELTA_DUPLICATE_COLUMNS_FOUND",
                                 "is listed twice; list it once", err);
        if (!silt_stats_has_bounds(silt_field_at(schema, columns[i])->type))
            return refuse_column(schema, columns[i],
                                 "DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED",
                                 "has no order; choose strings, numbers, dates or timestamps", err);
        if (!silt_path_is_among(columns[i], indexed, indexed_count))
            return refuse_column(schema, columns[i], "DELTA_CLUSTERING_COLUMN_MISSING_STATS",
                                 "gets no statistics; name it in 'delta.dataSkippingStatsColumns'",
                                 err);
    }
    return SILT_OK;
}

static silt_status set_columns(silt_transaction *transaction, const silt_field_path *columns,
                               size_t count, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_text(&text, "{\"clusteringColumns\":[");
    for (size_t i = 0; i < count; i++) {
        silt_json_write_comma(&text);
        silt_buffer_byte(&text, '[');
        for (silt_field_path part = {columns[i].steps, 1}; part.depth <= columns[i].depth;
             part.depth++) {
            const silt_field *field = silt_field_at(transaction->metadata.schema, part);
            silt_json_write_comma(&text);
            silt_json_write_string(&text, silt_bytes_of(silt_field_physical_name(field)));
        }
        silt_buffer_byte(&text, ']');
    }
    silt_buffer_text(&text, "],\"domainName\":\"" SILT_CLUSTERING_DOMAIN "\"}");
    const char *configuration = silt_buffer_string(&text);
    TRY_ALLOC(!text.failed);
    return silt_transaction_set_domain(transaction, SILT_CLUSTERING_DOMAIN, configuration, err);
}

silt_status silt_transaction_cluster_by(silt_transaction *transaction,
                                        const silt_field_path *columns, size_t count,
                                        silt_error *err) {
    if (!count && !silt_protocol_has(&transaction->protocol, "clustering")) return SILT_OK;
    TRY(silt_transaction_require(transaction, "clustering", err));
    TRY(check_columns(&transaction->metadata, columns, count, err));
    return set_columns(transaction, columns, count, err);
}

silt_status silt_transaction_follow_clustering(silt_transaction *transaction, const silt_type *old,
                                               bool by_name, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    if (!silt_protocol_has(&transaction->protocol, "clustering")) return SILT_OK;
    const char *configuration;
    silt_field_path *columns;
    size_t count;
    TRY(silt_transaction_domain(transaction, SILT_CLUSTERING_DOMAIN, &configuration, err));
    TRY(read_columns(configuration, old, &scratch, &columns, &count, err));
    for (size_t i = 0; i < count; i++) {
        size_t *steps = ARENA_NEW(&scratch, size_t, columns[i].depth);
        TRY_ALLOC(steps);
        if (!silt_path_follow(old, columns[i], transaction->metadata.schema, by_name, steps))
            return refuse_column(old, columns[i], "DELTA_UNSUPPORTED_DROP_CLUSTERING_COLUMN",
                                 "cannot be dropped; first choose others with ALTER TABLE ... "
                                 "CLUSTER BY",
                                 err);
        columns[i].steps = steps;
    }
    TRY(check_columns(&transaction->metadata, columns, count, err));
    return by_name ? set_columns(transaction, columns, count, err) : SILT_OK;
}
