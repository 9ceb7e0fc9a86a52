#include "table/write/complete.h"

#include "table/define/identity.h"
#include "table/define/rules.h"
#include "table/define/stored.h"

/* Where a column that the rows lack comes from: one of the two. */
typedef struct source {
    const silt_expr *value;
    silt_identity identity; /* If its step is not 0. */
} source;

struct silt_completer {
    const silt_type *schema;
    const silt_conformer *conformer; /* To the columns that are not computed. */
    const silt_rules *rules;         /* NULL for rows that were checked before. */
    bool *computed;
    source *sources;
    int64_t writer, writer_count;
};

static silt_status plan_source(silt_completer *completer, size_t column, const silt_zone *zone,
                               silt_arena *arena, silt_error *err) {
    const silt_field *field = &completer->schema->fields[column];
    source *planned = &completer->sources[column];
    if ((planned->value = silt_rules_generation(completer->rules, column))) return SILT_OK;
    if (silt_field_is_identity(field)) return silt_identity_read(field, &planned->identity, err);
    return silt_field_default(field, zone, arena, &planned->value, err);
}

/* Gives the columns that are left to the conformer. */
static silt_status plan_columns(silt_completer *completer, const silt_type *from,
                                const silt_file_options *options, silt_arena *arena,
                                const silt_type **out, silt_error *err) {
    const silt_type *schema = completer->schema;
    silt_field *fields = ARENA_NEW(arena, silt_field, schema->field_count);
    TRY_ALLOC(fields);
    size_t count = 0;
    bool may_omit =
        options->matching != SILT_BY_POSITION_STORE || from->field_count < schema->field_count;
    for (size_t i = 0; i < schema->field_count; i++) {
        const silt_field *field = &schema->fields[i];
        completer->computed[i] = may_omit && silt_field_is_computed(field) &&
                                 silt_type_find(from, field->name, count) < 0;
        if (completer->computed[i]) {
            TRY(plan_source(completer, i, options->zone, arena, err));
        } else {
            TRY(silt_identity_check_insertable(field, err));
            fields[count++] = *field;
        }
    }
    if (count < schema->field_count) TRY_ALLOC(*out = silt_struct_type(arena, fields, count));
    return SILT_OK;
}

silt_status silt_completer_new(const silt_type *from, const silt_metadata *metadata,
                               const silt_file_options *options, silt_arena *arena,
                               const silt_completer **out, silt_error *err) {
    const silt_type *given = metadata->schema;
    silt_completer *completer = ARENA_NEW(arena, silt_completer, 1);
    TRY_ALLOC(completer);
    *completer = (silt_completer){.schema = given,
                                  .computed = ARENA_NEW(arena, bool, given->field_count),
                                  .sources = ARENA_NEW(arena, source, given->field_count),
                                  .writer = options->writer,
                                  .writer_count = MAX(options->writer_count, 1)};
    TRY_ALLOC(completer->computed && completer->sources);
    if (!options->rows_are_checked) {
        TRY(silt_rules_new(metadata, options->zone, arena, &completer->rules, err));
        TRY(plan_columns(completer, from, options, arena, &given, err));
    }
    *out = completer;
    return silt_conformer_new(from, given, options->matching, options->zone, arena,
                              &completer->conformer, err);
}

static silt_status compute_column(const silt_completer *completer, size_t column, int64_t first_row,
                                  silt_array *rows, silt_error *err) {
    const source *from = &completer->sources[column];
    silt_array **values = &rows->children[column];
    if (!from->value)
        return silt_identity_values(&from->identity,
                                    first_row * completer->writer_count + completer->writer,
                                    completer->writer_count, rows->length, values, err);
    silt_status status = silt_expr_evaluate(from->value, rows, values, err);
    if (status == SILT_OK) return silt_rules_fit_column(completer->rules, column, values, err);
    silt_error_prefix(err, "in computing column `%s`: ", completer->schema->fields[column].name);
    return status;
}

silt_status silt_complete(const silt_completer *completer, const silt_array *batch,
                          int64_t first_row, silt_array **out, silt_error *err) {
    if (!completer->rules) return silt_conform(completer->conformer, batch, out, err);
    SCOPED(silt_array_drop) silt_array *given = NULL;
    TRY(silt_conform(completer->conformer, batch, &given, err));
    SCOPED(silt_array_drop) silt_array *rows = silt_array_new(completer->schema, batch->length);
    TRY_ALLOC(rows);
    /* Generated columns come last, as they may read defaults and identity values. */
    for (size_t i = 0, next = 0; i < rows->child_count; i++) {
        if (!completer->computed[i])
            rows->children[i] = silt_array_retain(given->children[next++]);
        else if (!silt_rules_generation(completer->rules, i))
            TRY(compute_column(completer, i, first_row, rows, err));
        if (rows->children[i])
            TRY(silt_rules_null_empty(completer->rules, i, &rows->children[i], err));
    }
    for (size_t i = 0; i < rows->child_count; i++)
        if (!rows->children[i]) TRY(compute_column(completer, i, first_row, rows, err));
    TRY(silt_rules_check(completer->rules, completer->computed, rows, err));
    *out = MOVE(rows);
    return SILT_OK;
}

int64_t silt_completer_identity_count(const silt_completer *completer, size_t column,
                                      int64_t rows) {
    if (rows == 0 || completer->sources[column].identity.step == 0) return 0;
    return (rows - 1) * completer->writer_count + completer->writer + 1;
}
