/* What the examples share: rows to start from, printing a table, and stopping at an error. */
#pragma once

#include <silt/silt.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(silt_status status, const silt_error *error) {
    if (status == SILT_OK) return;
    fprintf(stderr, "[%s] %s\n", error->class_name, error->message);
    exit(EXIT_FAILURE);
}

/* Any Arrow stream would do in place of a query's. */
static inline struct ArrowArrayStream rows_of(const char *query) {
    silt_session *session;
    struct ArrowArrayStream rows;
    silt_error error;
    check(silt_session_open(NULL, &session, &error), &error);
    check(silt_session_run(session, query, NULL, &rows, NULL, &error), &error);
    silt_session_free(session);
    return rows;
}

static inline bool write_text(void *file, const char *text, size_t size) {
    return fwrite(text, 1, size, file) == size;
}

/* Prints, as CSV, the rows that meet the condition, or all if it is NULL. */
static inline void print_table(const char *path, const char *condition) {
    silt_scan_options options = SILT_SCAN_OPTIONS_INIT;
    options.where = condition;
    silt_table *table;
    struct ArrowArrayStream rows;
    silt_error error;
    check(silt_table_open(path, NULL, &table, &error), &error);
    check(silt_table_scan(table, &options, &rows, &error), &error);
    silt_table_free(table);
    check(silt_write_csv(&rows, NULL, (silt_text_sink){write_text, stdout}, &error), &error);
}
