#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPTION_FILE, TRUNCATE_TIMESTAMPS };

/* Gives the whole of a file that holds no NUL, from malloc, or reports why not. */
static char *read_script(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    char *script = NULL;
    size_t capacity = 0;
    ssize_t size = file ? getdelim(&script, &capacity, '\0', file) : -1;
    bool is_read = file && !ferror(file) && (size >= 0 || feof(file));
    bool is_text = size <= 0 || script[size - 1] != '\0';
    if (!is_read) report_failure("cannot read '%s': %s", path, strerror(errno));
    if (!is_text) report_failure("'%s' holds a NUL byte; save the script as UTF-8 text", path);
    if (file && file != stdin) fclose(file);
    if (is_read && is_text && size > 0) return script;
    free(script);
    return is_read && is_text ? strdup("") : NULL;
}

static bool has_columns(struct ArrowArrayStream *rows) {
    struct ArrowSchema schema;
    if (rows->get_schema(rows, &schema) != 0) return true; /* Printing will report it. */
    bool result = schema.n_children > 0;
    schema.release(&schema);
    return result;
}

static exit_status print_result(silt_session *session, struct ArrowArrayStream *rows,
                                row_format format) {
    char *time_zone = NULL;
    silt_error error;
    exit_status status = EXIT_DONE;
    if (silt_session_time_zone(session, &time_zone, &error) != SILT_OK)
        status = report_error(&error);
    else if (has_columns(rows))
        status = print_rows(rows, format, time_zone);
    if (rows->release) rows->release(rows);
    silt_free(time_zone);
    return status;
}

static exit_status run_next(silt_session *session, const char *script, size_t *offset,
                            row_format format, bool *has_ended) {
    silt_statement_options options = SILT_STATEMENT_OPTIONS_INIT;
    options.progress = interruptible;
    struct ArrowArrayStream rows;
    const char *note = NULL;
    silt_error error;
    if (was_interrupted()) return report_failure("interrupted");
    restart_progress();
    if (silt_session_run_next(session, script, offset, &options, &rows, &note, &error) != SILT_OK)
        return report_error(&error);
    clear_progress();
    if (note) report_note("%s", note);
    return (*has_ended = !rows.release) ? EXIT_DONE : print_result(session, &rows, format);
}

exit_status run_statements(silt_session *session, const char *script, row_format format,
                           run_style manner) {
    bool has_ended = false;
    for (size_t offset = 0;;) {
        size_t start = offset;
        double started = seconds_now();
        exit_status status = run_next(session, script, &offset, format, &has_ended);
        if (status != EXIT_DONE && manner == RUN_SCRIPT && strchr(script, '\n'))
            report_note("The script stopped at the statement on line %zu.",
                        silt_script_line(script, start));
        if (status != EXIT_DONE || has_ended) return status;
        if (manner == RUN_TIMED)
            fprintf(stderr, "%s%.3f s%s\n", style(STYLE_DIM), seconds_now() - started,
                    style(STYLE_PLAIN));
    }
}

/* A NULL script means the shell. */
static exit_status run_script(const invocation *call, const char *script) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t mark_size = sizeof byte_order_mark - 1;
    if (script && strncmp(script, byte_order_mark, mark_size) == 0) script += mark_size;
    silt_session *session = open_session(call, call->values[TRUNCATE_TIMESTAMPS] != NULL);
    if (!session) return EXIT_FAILED;
    catch_interrupt();
    exit_status status = script ? run_statements(session, script, call->format, RUN_SCRIPT)
                                : run_shell(session, call->format);
    silt_session_free(session);
    return status;
}

static exit_status run_sql(const invocation *call) {
    const char *path = call->values[OPTION_FILE];
    size_t sources = call->operand_count + (path != NULL);
    if (sources == 0 && isatty(STDIN_FILENO)) return run_script(call, NULL);
    if (sources != 1)
        return report_usage("sql takes its statements as one quoted argument, or from -f FILE");
    if (!path) return run_script(call, call->operands[0]);
    char *script = read_script(path);
    exit_status status = script ? run_script(call, script) : EXIT_FAILED;
    free(script);
    return status;
}

const command sql_command = {
    .name = "sql",
    .usage = "\"STATEMENT; ...\" | -f FILE",
    .summary = "Run Spark SQL statements, stopping at the first error.",
    .options =
        {
            [OPTION_FILE] = {"file", "FILE", "read the statements from FILE; - is standard input",
                             'f'},
            [TRUNCATE_TIMESTAMPS] = {"truncate-timestamps", NULL,
                                     "drop nanoseconds when reading parquet.`path`"},
        },
    .examples =
        "  silt sql \"CREATE TABLE events (id BIGINT, page STRING) LOCATION 'data/events'\"\n"
        "  silt sql \"INSERT INTO events VALUES (1, '/home'); SELECT * FROM events\"\n"
        "  silt sql 'SELECT count(*) FROM delta.`data/events`' --format json\n"
        "  silt sql -f nightly.sql\n",
    .run = run_sql,
};
