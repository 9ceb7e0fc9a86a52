#include "sql/statement.h"

silt_status silt_partition_spec_parse(silt_parser *parser, const silt_partition_spec **out,
                                      size_t *count, silt_error *err) {
    silt_partition_spec *specs = NULL;
    *out = NULL;
    *count = 0;
    if (!silt_parser_accept(parser, "PARTITION (")) return SILT_OK;
    do {
        silt_partition_spec spec = {0};
        TRY(silt_parser_identifier(parser, &spec.column, err));
        if (silt_parser_accept(parser, "=")) TRY(silt_parser_expression(parser, &spec.value, err));
        TRY_ALLOC(specs = silt_arena_grow(parser->arena, specs, *count, sizeof spec));
        specs[(*count)++] = spec;
    } while (silt_parser_accept(parser, ","));
    *out = specs;
    return silt_parser_expect(parser, ")", err);
}

static silt_status evaluate(const silt_sql_context *context, const silt_expr *parsed,
                            const silt_type *type, silt_array **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *value = NULL;
    TRY(silt_sql_evaluate(context, parsed, context->arena, &value, err));
    /* Through text, as Spark does: a fraction is then no int. */
    SCOPED(silt_array_drop) silt_array *text = NULL;
    if (silt_type_is_numeric(value->type) && silt_type_is_integer(type))
        TRY(silt_cast(value, silt_type_of(SILT_TYPE_STRING), SILT_CAST_ANSI, NULL, &text, err));
    return silt_cast(text ? text : value, type, SILT_CAST_ANSI, context->zone, out, err);
}

silt_status silt_partition_spec_resolve(const silt_sql_context *context, silt_partition_spec spec,
                                        const silt_metadata *table, size_t *place,
                                        silt_array **value, silt_error *err) {
    *value = NULL;
    for (*place = 0; *place < table->partition_count; ++*place) {
        const silt_field *field = silt_partition_field(table, *place);
        if (!silt_name_equal(field->name, spec.column)) continue;
        silt_status status =
            spec.value ? evaluate(context, spec.value, field->type, value, err) : SILT_OK;
        if (status != SILT_OK)
            silt_error_prefix(err, "in the partition column `%s`: ", field->name);
        return status;
    }
    return silt_fail_as(
        err, SILT_INVALID, "NON_PARTITION_COLUMN",
        "`%s` is not a partition column of the table; see DESCRIBE for those that are",
        spec.column);
}
