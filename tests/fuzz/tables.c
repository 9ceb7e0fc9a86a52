/* The ways of using a table. */
#include "harness.h"

#include "column/arrow.h"
#include "log/checkpoint.h"
#include "log/history.h"
#include "table/maintain/doctor.h"
#include "table/maintain/files.h"
#include "table/maintain/verify.h"
#include "table/scan/changes.h"

#include <silt/session.h>

enum { COMPARED_COLUMNS = 6, MOST_STATEMENTS = 8, MOST_REPORTS = 16 };

static void session_drop(silt_session **session) { silt_session_free(*session); }

/* Cancels what is rightly long, such as a join of joins. */
static bool is_patient(void *reports, const char *unit, uint64_t done, uint64_t total) {
    (void)unit, (void)done, (void)total;
    return ++*(int *)reports < MOST_REPORTS;
}

silt_status fuzz_script(const char *script, silt_error *err) {
    static const char *const storage[] = {"endpoint", "http://127.0.0.1:9", "access_key_id",
                                          "id",       "secret_access_key",  "secret",
                                          NULL};
    silt_session_options options = {sizeof options, "/warehouse", .storage = storage};
    SCOPED(session_drop) silt_session *session = NULL;
    TRY(silt_session_open(&options, &session, err));
    silt_script_is_complete(script);
    size_t offset = 0;
    for (int i = 0; i < MOST_STATEMENTS; i++) {
        int reports = 0;
        silt_statement_options patience = {sizeof patience, {is_patient, &reports}};
        struct ArrowArrayStream exported;
        TRY(silt_session_run_next(session, script, &offset, &patience, &exported, NULL, err));
        if (!exported.release) break;
        silt_stream *rows;
        TRY(silt_stream_import(&exported, NULL, &rows, err));
        TRY(fuzz_drain(rows, err));
    }
    return SILT_OK;
}

/* A condition on the first columns, so that their statistics and partition values are read. */
static silt_status make_condition(const silt_type *schema, silt_arena *arena, const silt_expr **out,
                                  silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_text(&text, "false");
    for (size_t i = 0; i < MIN(schema->field_count, COMPARED_COLUMNS); i++) {
        const silt_type *type = schema->fields[i].type;
        silt_buffer_text(&text, " OR ");
        silt_quote_name(&text, schema->fields[i].name);
        silt_buffer_text(&text, silt_type_is_numeric(type)     ? " < 2"
                                : silt_type_is_bytes(type)     ? " > 'b'"
                                : type->id == SILT_TYPE_DATE   ? " = '2024-02-29'"
                                : silt_type_is_timestamp(type) ? " > '2024-02-29'"
                                                               : " IS NULL");
    }
    return silt_expr_parse(silt_buffer_string(&text), SILT_DIALECT_SPARK, arena, out, err);
}

static silt_status run_scan(silt_scan *scan, silt_error *err) {
    silt_stream *rows;
    TRY(silt_scan_run(scan, &rows, err));
    return fuzz_drain(rows, err);
}

static silt_status read_rows(silt_snapshot *table, silt_arena *arena, silt_error *err) {
    silt_scan_request request = {0};
    TRY(make_condition(silt_snapshot_metadata(table)->schema, arena, &request.where, err));
    SCOPED(silt_scan_drop) silt_scan *scan = NULL;
    TRY(silt_scan_plan(table, &request, &scan, err));
    return run_scan(MOVE(scan), err);
}

static silt_status report_files(silt_snapshot *table, silt_arena *arena, silt_error *err) {
    (void)arena;
    SCOPED(silt_scan_drop) silt_scan *scan = NULL;
    TRY(silt_scan_plan(table, &(silt_scan_request){.will_count = true}, &scan, err));
    TRY(silt_scan_summarize(scan, &(silt_scan_summary){0}, err));
    size_t count;
    const uint32_t *files = silt_scan_files(scan, &count);
    for (int report = SILT_REPORT_LOCATIONS; report <= SILT_REPORT_DELETED_ROWS; report++) {
        silt_stream *rows;
        TRY(silt_files_report(table, report, files, count, &rows, err));
        TRY(fuzz_drain(rows, err));
    }
    return SILT_OK;
}

static silt_status read_history(silt_snapshot *table, silt_arena *arena, silt_error *err) {
    const silt_commit *commits;
    const char *domain;
    TRY(silt_snapshot_app_version(table, "app", &(bool){0}, &(int64_t){0}, err));
    TRY(silt_snapshot_domain(table, "delta.clustering", &domain, err));
    TRY(silt_history_read(table, 0, arena, &commits, &(size_t){0}, err));
    SCOPED(silt_snapshot_drop) silt_snapshot *earlier = NULL;
    silt_as_of as_of = {SILT_UP_TO_TIME, INT64_MAX / 2};
    return silt_snapshot_open(memory_store(), FUZZ_TABLE, as_of, &earlier, err);
}

static silt_status read_changes(silt_snapshot *table, silt_arena *arena, silt_error *err) {
    (void)table, (void)arena;
    silt_changes_request range = {.start = {SILT_AT_VERSION, 0}};
    silt_scan *scan;
    TRY(silt_changes_plan(memory_store(), FUZZ_TABLE, &range, &(silt_scan_request){0}, &scan, err));
    return run_scan(scan, err);
}

static silt_status diagnose(silt_snapshot *table, silt_arena *arena, silt_error *err) {
    (void)arena;
    silt_stream *rows;
    TRY(silt_doctor_page(table, "t", &rows, err));
    return fuzz_drain(rows, err);
}

static silt_status verify(silt_snapshot *table, silt_arena *arena, silt_error *err) {
    (void)table, (void)arena;
    silt_stream *rows;
    TRY(silt_verify(memory_store(), FUZZ_TABLE, &(silt_progress){0}, &rows, err));
    return fuzz_drain(rows, err);
}

static silt_status rewrite_log(silt_snapshot *table, silt_arena *arena, silt_error *err) {
    TRY(silt_checkpoint_write(table, err));
    SCOPED(silt_snapshot_drop) silt_snapshot *again = NULL;
    TRY(silt_snapshot_open(memory_store(), FUZZ_TABLE, (silt_as_of){0}, &again, err));
    return read_rows(again, arena, err);
}

silt_status fuzz_table(size_t choice, silt_arena *arena, silt_error *err) {
    static silt_status (*const ways[])(silt_snapshot *, silt_arena *, silt_error *) = {
        read_rows, report_files, read_history, read_changes, diagnose, verify, rewrite_log};
    /* Writers parse what readers pass over: properties, constraints, domains and checksums. */
#define T " delta.`" FUZZ_TABLE "` "
    static const char *const changes[] = {
        "INSERT INTO" T "(i) VALUES (5)", "UPDATE" T "SET i = 4 WHERE i = 1",
        "OPTIMIZE" T "; VACUUM" T "; DESCRIBE DETAIL" T,
        "ALTER TABLE" T "ADD COLUMN z INT; DESCRIBE EXTENDED" T, "RESTORE" T "VERSION AS OF 1"};
    choice %= COUNT_OF(ways) + COUNT_OF(changes);
    if (choice >= COUNT_OF(ways)) return fuzz_script(changes[choice - COUNT_OF(ways)], err);
    SCOPED(silt_snapshot_drop) silt_snapshot *table = NULL;
    TRY(silt_snapshot_open(memory_store(), FUZZ_TABLE, (silt_as_of){0}, &table, err));
    return ways[choice](table, arena, err);
}
