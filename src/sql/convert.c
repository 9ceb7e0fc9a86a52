/* CONVERT TO DELTA. */
#include "table/convert/convert.h"
#include "sql/session.h"
#include "sql/statement.h"
#include "sql/target.h"

static silt_status parse(silt_parser *parser, silt_table_name *name, silt_convert_request *request,
                         silt_error *err) {
    TRY(silt_parser_expect(parser, "CONVERT TO DELTA", err));
    if (parser->token.kind == SILT_TOKEN_STRING)
        return silt_parser_fail(parser, "a path as parquet.`path`", err);
    TRY(silt_table_name_parse(parser, name, err));
    if (silt_parser_accept(parser, "NO STATISTICS")) request->statistics = SILT_STATISTICS_NONE;
    if (silt_parser_accept(parser, "PARTITIONED BY")) {
        TRY(silt_parser_expect(parser, "(", err));
        TRY(silt_parser_columns(parser, &request->partitions, err));
        TRY(silt_parser_expect(parser, ")", err));
    }
    if (silt_parser_accept(parser, "NO STATISTICS")) request->statistics = SILT_STATISTICS_NONE;
    return silt_statement_end(parser, err);
}

silt_status silt_sql_convert(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                             silt_error *err) {
    (void)out;
    silt_table_name name;
    silt_convert_request request = {.zone = context->zone, .progress = context->progress};
    TRY(parse(parser, &name, &request, err));
    if (!name.qualifier && strchr(name.name, '/'))
        return silt_fail_as(err, SILT_INVALID, "DELTA_MISSING_PROVIDER_FOR_CONVERT",
                            "the path needs its format; write CONVERT TO DELTA parquet.`%s`",
                            name.name);
    if (name.qualifier && !silt_table_name_is_path(name) && strchr(name.name, '/'))
        return silt_fail_as(
            err, SILT_UNSUPPORTED, "DELTA_CONVERT_NON_PARQUET_TABLE",
            "only Parquet files convert in place, not %s; write the rows to a new table instead",
            name.qualifier);
    SCOPED(silt_target_release) silt_target target = {0};
    TRY(silt_target_find(context, name, &target, err));

    silt_convert_result result = {.was_delta = true};
    if (target.is_parquet) {
        request.infer_partitions = target.entry != NULL; /* As queries of that name have done. */
        TRY(silt_convert_folder(target.store, target.root, &request, context->arena, &result, err));
        if (target.entry)
            TRY(silt_catalog_mark_converted(context->session->warehouse, target.entry, err));
    } else {
        SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
        TRY(silt_target_open(context, &target, (silt_as_of){0}, &table, err));
    }
    if (result.was_delta)
        context->note = "The table you are trying to convert is already a delta table";
    return SILT_OK;
}
