/* VERIFY TABLE, DIAGNOSE TABLE and CHECKPOINT TABLE, which are silt's own statements. */
#include "log/checkpoint.h"
#include "sql/statement.h"
#include "sql/target.h"
#include "table/maintain/doctor.h"
#include "table/maintain/verify.h"

static silt_status parse_table(silt_parser *parser, silt_table_name *name, silt_error *err) {
    silt_statement_skip_words(parser, 2);
    return silt_table_name_parse(parser, name, err);
}

silt_status silt_sql_verify(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                            silt_error *err) {
    SCOPED(silt_store_drop) silt_store *store = NULL;
    silt_table_name name;
    const char *root;
    TRY(parse_table(parser, &name, err));
    TRY(silt_statement_end(parser, err));
    TRY(silt_sql_locate(context, name, &store, &root, err));
    return silt_verify(store, root, &context->progress, out, err);
}

silt_status silt_sql_checkpoint(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                                silt_error *err) {
    (void)out;
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_table_name name;
    TRY(parse_table(parser, &name, err));
    TRY(silt_statement_end(parser, err));
    TRY(silt_sql_open_delta(context, name, &table, err));
    return silt_checkpoint_write(table, err);
}

silt_status silt_sql_diagnose(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                              silt_error *err) {
    SCOPED(silt_target_release) silt_target target = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    silt_table_name name;
    TRY(parse_table(parser, &name, err));
    bool wants_sizes = silt_parser_accept(parser, "AS HISTOGRAM");
    bool wants_page = !wants_sizes && silt_parser_accept(parser, "AS HTML");
    TRY(silt_statement_end(parser, err));
    TRY(silt_target_find_delta(context, name, &target, &table, err));
    if (wants_sizes) return silt_doctor_sizes(table, out, err);

    /* By location, a fix works from any folder and with any warehouse. */
    SCOPED(silt_buffer_release) silt_buffer quoted = {0};
    silt_buffer_text(&quoted, "delta.");
    silt_quote_name(&quoted, target.root);
    const char *path = silt_buffer_string(&quoted);
    TRY_ALLOC(!quoted.failed);
    return (wants_page ? silt_doctor_page : silt_doctor_findings)(table, path, out, err);
}
