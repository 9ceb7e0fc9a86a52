#include "api/arguments.h"
#include "column/arrow.h"
#include "table/maintain/files.h"
#include "table/scan/changes.h"

static silt_status read_request(const silt_scan_options *options, silt_arena *arena,
                                silt_scan_request *out, silt_error *err) {
    READ_OPTIONS(silt_scan_options, given, options);
    *out = (silt_scan_request){.has_limit = given.has_limit,
                               .limit = given.limit,
                               .files = given.files,
                               .file_count = given.file_count,
                               .progress = given.progress};
    if (given.columns) {
        silt_names *columns = ARENA_NEW(arena, silt_names, 1);
        TRY_ALLOC(columns);
        *columns = silt_names_from_list(given.columns);
        out->columns = columns;
    }
    silt_dialect dialect = silt_dialect_of(given.deltalake_dialect);
    if (given.where) TRY(silt_expr_parse(given.where, dialect, arena, &out->where, err));
    return silt_zone_from_name(given.time_zone, &out->zone, err);
}

static silt_status check_file_numbers(silt_table *table, const silt_scan_request *request,
                                      silt_error *err) {
    const silt_file_list *list;
    TRY(silt_snapshot_files(table->snapshot, SILT_FILES_BARE, &list, err));
    const uint32_t *files = request->files;
    for (size_t i = 0; i < request->file_count; i++)
        if (files[i] >= silt_file_list_count(list) || (i > 0 && files[i] <= files[i - 1]))
            return silt_fail(err, SILT_INVALID,
                             "file number %" PRIu32 " is out of range or out of order; give "
                             "ascending numbers from silt_table_files",
                             files[i]);
    return SILT_OK;
}

silt_status silt_scan_request_read(silt_table *table, const silt_scan_options *options,
                                   silt_arena *arena, silt_scan_request *out, silt_error *err) {
    TRY(read_request(options, arena, out, err));
    return out->files ? check_file_numbers(table, out, err) : SILT_OK;
}

static silt_status plan(silt_table *table, const silt_scan_options *options, silt_scan **out,
                        silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_scan_request request;
    TRY(silt_scan_request_read(table, options, &arena, &request, err));
    return silt_scan_plan(table->snapshot, &request, out, err);
}

silt_status silt_scan_export(silt_scan *scan, struct ArrowArrayStream *out, silt_error *err) {
    silt_stream *rows;
    TRY(silt_scan_run(scan, &rows, err));
    return silt_stream_export(rows, out, err);
}

silt_status silt_table_scan(silt_table *table, const silt_scan_options *options,
                            struct ArrowArrayStream *out, silt_error *err) {
    silt_scan *scan;
    TRY(plan(table, options, &scan, err));
    return silt_scan_export(scan, out, err);
}

silt_status silt_table_estimate(silt_table *table, const silt_scan_options *options,
                                silt_scan_estimate **out, silt_error *err) {
    SCOPED(silt_scan_drop) silt_scan *scan = NULL;
    silt_scan_summary summary;
    TRY(plan(table, options, &scan, err));
    TRY(silt_scan_summarize(scan, &summary, err));
    *out = malloc(sizeof **out);
    TRY_ALLOC(*out);
    **out = (silt_scan_estimate){summary.files_kept, summary.files_total, summary.bytes_kept,
                                 summary.bytes_total, summary.exact_rows};
    return SILT_OK;
}

silt_status silt_table_files(silt_table *table, silt_file_report report,
                             const silt_scan_options *options, struct ArrowArrayStream *out,
                             silt_error *err) {
    SCOPED(silt_scan_drop) silt_scan *scan = NULL;
    TRY(plan(table, options, &scan, err));
    size_t count;
    const uint32_t *files = silt_scan_files(scan, &count);
    silt_stream *rows;
    TRY(silt_files_report(table->snapshot, report, files, count, &rows, err));
    return silt_stream_export(rows, out, err);
}

silt_status silt_table_changes(silt_table *table, const silt_changes_options *range,
                               const silt_scan_options *scan, struct ArrowArrayStream *out,
                               silt_error *err) {
    READ_OPTIONS(silt_changes_options, given, range);
    silt_changes_request changes = {.allow_out_of_range = given.allow_out_of_range};
    TRY(silt_as_of_from_point(given.start, &changes.start, err));
    TRY(silt_as_of_from_point(given.end, &changes.end, err));
    if (changes.start.kind == SILT_LATEST) changes.start = (silt_as_of){SILT_AT_VERSION, 0};

    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_scan_request request;
    TRY(read_request(scan, &arena, &request, err));
    if (request.files)
        return silt_fail(err, SILT_INVALID, "changes are not chosen by file; leave `files` NULL");
    silt_scan *planned;
    TRY(silt_changes_plan(silt_snapshot_store(table->snapshot), table->info.location, &changes,
                          &request, &planned, err));
    return silt_scan_export(planned, out, err);
}
