/* `silt doctor` and `silt verify`. */
#include "cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HTML };
enum { LONGEST_BAR = 40 };

/* A statement's result, which is one batch. */
typedef exit_status (*result_reader)(const invocation *, const struct ArrowArray *batch);

typedef struct request {
    const char *verb, *ending;
    result_reader read; /* Without it, the rows are printed in the chosen format. */
    int64_t row_count;
} request;

/* Hands out the batch that was taken to count its rows. */
typedef struct replay {
    struct ArrowArrayStream *rows;
    struct ArrowArray batch;
} replay;

static int replay_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    struct ArrowArrayStream *rows = ((replay *)stream->private_data)->rows;
    return rows->get_schema(rows, out);
}

static int replay_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    replay *self = stream->private_data;
    *out = self->batch;
    self->batch.release = NULL;
    return 0;
}

static const char *replay_error(struct ArrowArrayStream *stream) { return (void)stream, NULL; }
static void replay_release(struct ArrowArrayStream *stream) { stream->release = NULL; }

static exit_status show(const invocation *call, struct ArrowArrayStream *rows, request *asked) {
    replay taken = {rows};
    silt_error error;
    if (rows->get_next(rows, &taken.batch) != 0)
        return silt_stream_error(rows, &error), report_error(&error);
    asked->row_count = taken.batch.length;
    struct ArrowArrayStream again = {replay_schema, replay_next, replay_error, replay_release,
                                     &taken};
    clear_progress();
    exit_status status =
        asked->read ? asked->read(call, &taken.batch) : print_rows(&again, call->format, NULL);
    if (taken.batch.release) taken.batch.release(&taken.batch);
    return status;
}

static exit_status ask(const invocation *call, request *asked) {
    silt_session *session = open_session(call, false);
    char *table = session ? table_in_sql(call->operands[0]) : NULL, *statement = NULL;
    silt_statement_options options = SILT_STATEMENT_OPTIONS_INIT;
    options.progress = interruptible;
    struct ArrowArrayStream rows;
    silt_error error = {SILT_NO_MEMORY, "SILT_NO_MEMORY", "out of memory"};
    exit_status status = EXIT_FAILED;
    if (table && asprintf(&statement, "%s TABLE %s %s", asked->verb, table, asked->ending) < 0)
        statement = NULL;
    if (statement &&
        silt_session_run(session, statement, &options, &rows, NULL, &error) == SILT_OK) {
        status = show(call, &rows, asked);
        rows.release(&rows);
    } else if (table) {
        report_error(&error);
    }
    free(statement);
    free(table);
    silt_session_free(session);
    return status;
}

static void print_text(const char *before, const struct ArrowArray *batch, int column,
                       int64_t row) {
    const char *text;
    size_t size = cell_text(batch->children[column], row, &text);
    fputs(before, stdout);
    write_escaped(stdout, text, size);
}

static exit_status print_histogram(const invocation *call, const struct ArrowArray *batch) {
    (void)call;
    const int64_t *files = batch->children[1]->buffers[1];
    int64_t most = 1;
    for (int64_t row = 0; row < batch->length; row++) most = files[row] > most ? files[row] : most;
    puts(batch->length ? "Files by size" : "The table has no files.");
    for (int64_t row = 0; row < batch->length; row++) {
        const char *label;
        int size = (int)cell_text(batch->children[0], row, &label);
        printf("  %-15.*s %9" PRId64 " ", size, label, files[row]);
        for (int64_t bar = (files[row] * LONGEST_BAR + most - 1) / most; bar > 0; bar--)
            putchar('#');
        putchar('\n');
    }
    return finish_output();
}

static exit_status print_findings(const invocation *call, const struct ArrowArray *batch) {
    (void)call;
    if (batch->length == 0) puts("\nNo findings: the table is healthy.");
    for (int64_t row = 0; row < batch->length; row++) {
        print_text("\n", batch, 0, row);
        print_text(": ", batch, 1, row);
        print_text(".\n  ", batch, 2, row);
        putchar('\n');
    }
    return finish_output();
}

static exit_status save_page(const invocation *call, const struct ArrowArray *batch) {
    const char *page, *path = call->values[HTML];
    size_t size = cell_text(batch->children[0], 0, &page);
    FILE *file = fopen(path, "w");
    bool is_written = file && fwrite(page, 1, size, file) == size;
    if (file && fclose(file) == 0 && is_written) return EXIT_DONE;
    return report_failure("cannot write '%s': %s", path, strerror(errno));
}

static exit_status run_doctor(const invocation *call) {
    if (call->operand_count != 1) return report_usage("doctor takes one table");
    bool is_for_people = call->format == FORMAT_TABLE;
    catch_interrupt();
    if ((is_for_people &&
         ask(call, &(request){"DIAGNOSE", "AS HISTOGRAM", print_histogram}) != EXIT_DONE) ||
        ask(call, &(request){"DIAGNOSE", "", is_for_people ? print_findings : NULL}) != EXIT_DONE)
        return EXIT_FAILED;
    return call->values[HTML] ? ask(call, &(request){"DIAGNOSE", "AS HTML", save_page}) : EXIT_DONE;
}

static exit_status print_faults(const invocation *call, const struct ArrowArray *batch) {
    (void)call;
    for (int64_t row = 0; row < batch->length; row++) {
        print_text("", batch, 0, row);
        print_text(": ", batch, 1, row);
        putchar('\n');
    }
    return finish_output();
}

static exit_status run_verify(const invocation *call) {
    if (call->operand_count != 1) return report_usage("verify takes one table");
    request asked = {"VERIFY", "", call->format == FORMAT_TABLE ? print_faults : NULL};
    catch_interrupt();
    if (ask(call, &asked) != EXIT_DONE) return EXIT_FAILED;
    if (asked.row_count > 0)
        return report_failure("found %" PRId64 " fault%s", asked.row_count,
                              asked.row_count == 1 ? "" : "s");
    report_note("No faults.");
    return EXIT_DONE;
}

const command doctor_command = {
    .name = "doctor",
    .usage = "TABLE",
    .summary = "Judge a table's layout from its log, and name the commands that would improve it.",
    .options =
        {
            [HTML] = {"html", "FILE", "also write the report as a page with charts"},
        },
    .examples = "  silt doctor sales --html sales.html\n",
    .run = run_doctor,
};

const command verify_command = {
    .name = "verify",
    .usage = "TABLE",
    .summary = "Read a whole table and check it against its log; exit with 1 if anything is wrong.",
    .examples = "  silt verify sales\n",
    .run = run_verify,
};
