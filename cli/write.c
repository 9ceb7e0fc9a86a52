#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first few are the library's reading options. */
enum {
    SCHEMA,
    INPUT_FORMAT,
    DELIMITER,
    ENCODING,
    DATE_FORMAT,
    NULL_TEXT,
    SKIP_ROWS,
    NO_HEADER,
    MODE,
    PARTITION_BY,
    MERGE_SCHEMA,
    TRUNCATE_TIMESTAMPS
};
static const char *const reading_keys[] = {"schema",     "format",    "sep",      "encoding",
                                           "dateFormat", "nullValue", "skipRows", "header"};

/* Types may need a second look at the rows, so a pipe is first copied to a file without a name.
 * That takes the place of `descriptor`. */
static bool spool(int descriptor) {
    const char *folder = getenv("TMPDIR");
    char *path, piece[1 << 16];
    if (asprintf(&path, "%s/silt-XXXXXX", folder && *folder ? folder : "/tmp") < 0) return false;
    int file = mkstemp(path);
    bool is_whole = file >= 0 && unlink(path) == 0;
    free(path);
    for (ssize_t size; is_whole && (size = read(descriptor, piece, sizeof piece)) != 0;) {
        is_whole = size > 0;
        for (ssize_t done = 0, written; is_whole && done < size; done += written)
            is_whole = (written = write(file, piece + done, (size_t)(size - done))) > 0;
    }
    is_whole = is_whole && dup2(file, descriptor) >= 0;
    if (file >= 0 && is_whole) close(file);
    return is_whole;
}

/* Gives a name for the file that can be read more than once, from malloc, or reports why not. */
static char *make_rereadable(const char *file) {
    struct stat facts;
    bool is_standard = strcmp(file, "-") == 0;
    if (!is_standard &&
        (stat(file, &facts) != 0 || S_ISREG(facts.st_mode) || S_ISDIR(facts.st_mode)))
        return strdup(file);
    int descriptor = is_standard ? STDIN_FILENO : open(file, O_RDONLY);
    char *name;
    if (descriptor >= 0 && spool(descriptor) &&
        asprintf(&name, is_standard ? "/dev/stdin" : "/dev/fd/%d", descriptor) >= 0)
        return name;
    report_failure("cannot copy '%s' to a temporary file: %s; check it, and that TMPDIR has room",
                   file, strerror(errno));
    return NULL;
}

static exit_status load(const invocation *call, const char *const *files,
                        const silt_write_options *options) {
    const char *reading[2 * (NO_HEADER + 1) + 1] = {0}, **next = reading;
    for (int i = 0; i <= NO_HEADER; i++) {
        if (!call->values[i]) continue;
        *next++ = reading_keys[i];
        *next++ = i == NO_HEADER ? "false" : call->values[i];
    }
    silt_session *session = open_session(call, false);
    char *table = session ? table_in_sql(call->operands[0]) : NULL, *notes = NULL;
    exit_status status = table ? EXIT_DONE : EXIT_FAILED;
    silt_error error;
    catch_interrupt();
    if (table &&
        silt_session_load(session, table, files, reading, options, &notes, &error) != SILT_OK)
        status = report_error(&error);
    for (char *rest = notes, *line; (line = strsep(&rest, "\n")) && *line;) report_note("%s", line);
    silt_free(notes);
    free(table);
    silt_session_free(session);
    return status;
}

static exit_status run_write(const invocation *call) {
    static const char *const modes[] = {[SILT_MODE_ERROR] = "error",
                                        [SILT_MODE_APPEND] = "append",
                                        [SILT_MODE_OVERWRITE] = "overwrite",
                                        [SILT_MODE_IGNORE] = "ignore"};
    const char *const *given = call->values;
    if (call->operand_count < 2) return report_usage("write takes a table, then the files to load");
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    while (given[MODE] && strcmp(given[MODE], modes[options.mode]) != 0)
        if (options.mode++ == SILT_MODE_IGNORE)
            return report_usage("there is no mode '%s'; use error, append, overwrite or ignore",
                                given[MODE]);
    for (size_t i = 1; i < call->operand_count; i++)
        if (strcmp(call->operands[i], "-") == 0 && !given[INPUT_FORMAT])
            return report_usage("standard input needs --input-format csv, jsonl or parquet");
    options.truncate_timestamps = given[TRUNCATE_TIMESTAMPS] != NULL;
    options.merge_schema = given[MERGE_SCHEMA] != NULL;
    options.progress = interruptible;

    const char **partitions = given[PARTITION_BY] ? split_names(given[PARTITION_BY]) : NULL;
    char **files = (char **)calloc(call->operand_count, sizeof *files);
    bool is_ready = files && (partitions || !given[PARTITION_BY]);
    if (!is_ready) report_failure("out of memory");
    for (size_t i = 1; is_ready && i < call->operand_count; i++)
        is_ready = (files[i - 1] = make_rereadable(call->operands[i])) != NULL;
    options.partition_by = partitions;
    exit_status status = is_ready ? load(call, (const char *const *)files, &options) : EXIT_FAILED;
    for (char **file = files; file && *file; file++) free(*file);
    free((void *)files);
    free((void *)partitions);
    return status;
}

const command write_command = {
    .name = "write",
    .usage = "TABLE FILE...",
    .summary = "Load CSV, JSON Lines or Parquet files into a table, in one commit.",
    .options =
        {
            [SCHEMA] = {"schema", "\"col TYPE, ...\"",
                        "types for some or all columns of a new table"},
            [INPUT_FORMAT] = {"input-format", "csv|tsv|jsonl|parquet",
                              "where the name does not tell it, as for -"},
            [DELIMITER] = {"delimiter", "CHAR", "CSV's separator; found by itself if , ; | or tab"},
            [ENCODING] = {"encoding", "NAME", "of text that is not UTF-8, such as windows-1252"},
            [DATE_FORMAT] = {"date-format", "PATTERN",
                             "dd/MM/yyyy or MM/dd/yyyy, where both would fit"},
            [NULL_TEXT] = {"null", "TEXT", "what stands for null in CSV, besides nothing"},
            [SKIP_ROWS] = {"skip-rows", "N", "the lines above the header; found by itself"},
            [NO_HEADER] = {"no-header", NULL, "columns go by position in --schema or the table"},
            [MODE] = {"mode", "error|append|overwrite|ignore",
                      "if the table exists; the default is error"},
            [PARTITION_BY] = {"partition-by", "a,b", "the partition columns of a new table"},
            [MERGE_SCHEMA] = {"merge-schema", NULL, "add columns that the table lacks"},
            [TRUNCATE_TIMESTAMPS] = {"truncate-timestamps", NULL,
                                     "drop the nanoseconds of Parquet timestamps"},
        },
    .examples = "  silt write sales march.csv\n"
                "  silt write sales april.csv.gz --mode append\n"
                "  silt write data/visits events.jsonl --partition-by day --schema \"day DATE\"\n",
    .run = run_write,
};
