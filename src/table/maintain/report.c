#include "table/maintain/report.h"

#include "expr/parser.h"

silt_status silt_report_start(silt_report *report, const char *columns, silt_error *err) {
    const silt_type *schema;
    TRY(silt_schema_parse_sql(columns, &report->arena, &schema, err));
    return silt_builder_init(&report->rows, schema, err);
}

void silt_report_texts(silt_report *report, const char *const *cells) {
    for (size_t i = 0; i < report->rows.child_count; i++)
        silt_builder_text(&report->rows.children[i], cells[i]);
    silt_builder_close(&report->rows);
}

silt_status silt_report_finish(silt_report *report, silt_stream **out, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    TRY(silt_builder_finish(&report->rows, &batch, err));
    return silt_stream_of_batch(batch->type, batch, &report->arena, out, err);
}

void silt_report_release(silt_report *report) {
    silt_builder_release(&report->rows);
    silt_arena_release(&report->arena);
}
