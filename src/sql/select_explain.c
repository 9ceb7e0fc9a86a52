/* A plan as text: a step on each row, above the indented steps that feed it. */
#include "sql/select_plan.h"

#include "table/maintain/report.h"

enum { INDENT = 2, MAX_INDENT = 80 };

static void write_columns(silt_buffer *line, const silt_query_plan *plan, size_t first,
                          size_t end) {
    const char *separator = "";
    silt_buffer_text(line, " [");
    for (size_t i = first; i < end; i++) {
        if (!plan->kept[i]) continue;
        silt_buffer_format(line, "%s%s", separator, plan->schema->fields[i].name);
        separator = ", ";
    }
    silt_buffer_byte(line, ']');
}

static void write_conditions(silt_buffer *line, const char *opening, const silt_query_plan *plan) {
    for (size_t i = 0; i < plan->exprs.count; i++) {
        silt_buffer_text(line, i ? " AND " : opening);
        silt_expr_write_sql(line, plan->exprs.items[i]);
    }
}

static void write_order(silt_buffer *line, const silt_query_plan *plan) {
    for (size_t i = 0; i < plan->key_count; i++)
        silt_buffer_format(line, "%s%s %s NULLS %s", i ? ", " : "Sort ",
                           plan->schema->fields[plan->key_columns[i]].name,
                           plan->orders[i].descending ? "DESC" : "ASC",
                           plan->orders[i].nulls_last ? "LAST" : "FIRST");
    if (plan->limit != SILT_ALL_ROWS) silt_buffer_format(line, ", keeping %" PRIu64, plan->limit);
}

static silt_status write_scan(silt_buffer *line, const silt_query_plan *plan, silt_error *err) {
    silt_scan_summary summary;
    TRY(silt_scan_summarize(plan->source->scan, &summary, err));
    silt_buffer_format(line, "Scan %s", plan->source->label);
    write_columns(line, plan, 0, plan->schema->field_count);
    write_conditions(line, " WHERE ", plan);
    silt_buffer_format(line, ": %" PRIu64 " of %" PRIu64 " files, %" PRIu64 " of %" PRIu64 " bytes",
                       summary.files_kept, summary.files_total, summary.bytes_kept,
                       summary.bytes_total);
    if (plan->only_counted && summary.exact_rows >= 0)
        silt_buffer_text(line, ", counted from the log");
    return SILT_OK;
}

static silt_status write_step(silt_buffer *line, const silt_query_plan *plan, silt_error *err) {
    switch (plan->kind) {
    case SILT_PLAN_SCAN: return write_scan(line, plan, err);
    case SILT_PLAN_ROWS: silt_buffer_text(line, plan->source->label); break;
    case SILT_PLAN_FILTER: write_conditions(line, "Filter ", plan); break;
    case SILT_PLAN_PROJECT:
        silt_buffer_text(line, "Project");
        write_columns(line, plan, 0, plan->schema->field_count);
        break;
    case SILT_PLAN_AGGREGATE:
        silt_buffer_text(line, "Aggregate");
        write_columns(line, plan, plan->key_count, plan->schema->field_count);
        if (plan->key_count == 0) break;
        silt_buffer_text(line, " by");
        write_columns(line, plan, 0, plan->key_count);
        break;
    case SILT_PLAN_DISTINCT: silt_buffer_text(line, "Distinct"); break;
    case SILT_PLAN_ORDER: write_order(line, plan); break;
    case SILT_PLAN_LIMIT:
        silt_buffer_text(line, "Limit ");
        if (plan->limit == SILT_ALL_ROWS)
            silt_buffer_text(line, "ALL");
        else
            silt_buffer_format(line, "%" PRIu64, plan->limit);
        if (plan->offset) silt_buffer_format(line, " OFFSET %" PRIu64, plan->offset);
        break;
    case SILT_PLAN_UNION: silt_buffer_text(line, "Union"); break;
    }
    return SILT_OK;
}

static silt_status add_steps(silt_builder *rows, const silt_query_plan *plan, size_t depth,
                             silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer line = {0};
    silt_buffer_fill(&line, ' ', MIN(depth * INDENT, (size_t)MAX_INDENT));
    TRY(write_step(&line, plan, err));
    TRY_ALLOC(!line.failed);
    silt_builder_bytes(&rows->children[0], silt_buffer_bytes(&line));
    silt_builder_close(rows);
    for (size_t i = 0; i < plan->part_count; i++)
        TRY(add_steps(rows, plan->parts[i], depth + 1, err));
    return plan->input ? add_steps(rows, plan->input, depth + 1, err) : SILT_OK;
}

silt_status silt_query_plan_explain(const silt_query_plan *plan, silt_stream **out,
                                    silt_error *err) {
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, "plan STRING NOT NULL", err));
    TRY(add_steps(&report.rows, plan, 0, err));
    return silt_report_finish(&report, out, err);
}
