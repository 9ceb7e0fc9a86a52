#include "table/define/evolve.h"

#include "base/limits.h"
#include "log/properties.h"
#include "table/define/alter_columns.h"
#include "table/define/schema_merge.h"
#include "table/define/stored.h"

/* A table, and the way down its structs to the field at hand. */
typedef struct walk {
    const silt_metadata *table;
    size_t steps[SILT_MAX_TYPE_DEPTH + 1];
} walk;

/* Whether an atomic type differs, at any depth. New fields come last, and do not count. */
static bool is_retyped(const silt_type *before, const silt_type *after) {
    if (before == after) return false;
    if (!silt_type_is_nested(before)) return !silt_type_equal(before, after);
    for (size_t i = 0; i < before->field_count; i++)
        if (is_retyped(before->fields[i].type, after->fields[i].type)) return true;
    return false;
}

static silt_status check_retyped(walk *way, size_t depth, const silt_type *before,
                                 const silt_type *after, silt_error *err) {
    if (!is_retyped(before, after)) return SILT_OK;
    if (before->id != SILT_TYPE_STRUCT || depth == COUNT_OF(way->steps))
        return silt_check_retypable(way->table, (silt_field_path){way->steps, depth}, err);
    for (size_t i = 0; i < before->field_count; i++) {
        way->steps[depth] = i;
        TRY(check_retyped(way, depth + 1, before->fields[i].type, after->fields[i].type, err));
    }
    return SILT_OK;
}

silt_status silt_schema_evolve(silt_transaction *transaction, const silt_type *incoming,
                               silt_column_matching matching, silt_error *err) {
    const silt_metadata *table = silt_transaction_metadata(transaction);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_evolution evolution = {.by_position = matching == SILT_BY_POSITION_STORE,
                                .widens_types =
                                    silt_property_flag(table, "delta.enableTypeWidening"),
                                .widens_small_integers = matching == SILT_BY_NAME_EXACT};
    silt_metadata_change change = {0};
    /* The rows that the table holds could not keep a rule that a new column brought. */
    TRY_ALLOC(incoming = silt_schema_without_rules(&arena, incoming));
    TRY(silt_schema_merge_rows(table->schema, incoming, &evolution, &arena, &change.schema, err));
    if (change.schema == table->schema) return SILT_OK;
    TRY(check_retyped(&(walk){table}, 0, table->schema, change.schema, err));
    return silt_transaction_alter(transaction, &change, err);
}

static silt_status overwrite_schema(silt_transaction *transaction, const silt_type *incoming,
                                    const silt_names *partition_by, silt_error *err) {
    const silt_metadata *table = silt_transaction_metadata(transaction);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    const char **kept = ARENA_NEW(&arena, const char *, table->partition_count);
    TRY_ALLOC(kept);
    for (size_t i = 0; i < table->partition_count; i++)
        kept[i] = silt_partition_field(table, i)->name;
    silt_metadata_change change = {
        .schema = incoming,
        .replaces_schema = true,
        .partition_by = partition_by ? *partition_by : (silt_names){kept, table->partition_count}};
    TRY(silt_transaction_alter(transaction, &change, err));
    return silt_stored_validate(silt_transaction_metadata(transaction), err);
}

silt_status silt_write_evolve(silt_transaction *transaction, const silt_type *incoming,
                              const silt_write_request *request, silt_error *err) {
    if (request->schema_action == SILT_KEEP_SCHEMA) return SILT_OK;
    if (request->schema_action == SILT_MERGE_SCHEMA)
        return silt_schema_evolve(transaction, incoming, request->files.matching, err);
    if (request->mode != SILT_SAVE_OVERWRITE || request->replace_where ||
        request->replaces_partitions)
        return silt_fail(err, SILT_INVALID,
                         "the schema can be overwritten only with all the rows; overwrite the "
                         "whole table, or merge the schema");
    return overwrite_schema(transaction, incoming, request->partition_by, err);
}
