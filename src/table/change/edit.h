/* DELETE, UPDATE and TRUNCATE. */
#pragma once

#include "table/change/assign.h"
#include "table/change/modify.h"
#include "table/scan/scan.h"

typedef struct silt_edit_request {
    const silt_expr *where; /* Parsed; NULL is every row. */
    silt_assignments set;   /* Parsed. With none, the rows are deleted. */
    silt_names qualifiers;  /* As in silt_scope. */
    int64_t now_micros;
    silt_file_options files;
    silt_commit_extras extras;
} silt_edit_request;

typedef struct silt_edit_outcome {
    /* `deleted_rows` is -1 if files went unread whose statistics do not count their rows. */
    silt_modify_metrics metrics;
    int64_t scan_millis, total_millis;
    int64_t version;
} silt_edit_outcome;

/* Reads the condition of a DELETE or an UPDATE. For a subquery, the error shows the MERGE that does
 * the job. */
silt_status silt_parser_edit_condition(silt_parser *parser, bool updates, const silt_expr **out,
                                       silt_error *err);

/* Each is one commit on top of `base`, or none if no row matches. */
silt_status silt_edit_table(silt_snapshot *base, const silt_edit_request *request,
                            silt_edit_outcome *out, silt_error *err);
silt_status silt_truncate_table(silt_snapshot *base, const silt_commit_extras *extras,
                                silt_error *err);

/* The steps, for other runners and operations. The plan's tasks are independent: any scan with its
 * spec and some of them may be executed on any machine, and the results staged in one transaction.
 */
silt_status silt_edit_plan(silt_snapshot *base, const silt_modify_setup *setup,
                           const silt_edit_request *request, silt_scan **out, silt_error *err);
/* False if executing only removes whole files, which needs nothing but the log. */
bool silt_edit_reads_files(const silt_scan *scan, silt_assignments set);
/* The result lives in `arena`, and borrows from `scan`. */
silt_status silt_edit_execute(silt_scan *scan, const silt_modify_setup *setup, silt_assignments set,
                              silt_arena *arena, silt_modify_result *out, silt_error *err);

/* One DELETE or UPDATE, from its plan to its commit. Starts as zero. */
typedef struct silt_editing {
    silt_transaction *transaction;
    silt_modify_setup setup;
    silt_scan *scan; /* NULL if the edit repeats an application's version, and so does nothing. */
    int64_t start_millis;
    silt_edit_outcome outcome; /* Whoever stages the results sets its metrics. */
} silt_editing;

/* Release `out` after a failure too. */
silt_status silt_editing_begin(silt_snapshot *base, const silt_edit_request *request,
                               silt_editing *out, silt_error *err);
silt_status silt_editing_commit(silt_editing *editing, const silt_edit_request *request,
                                silt_error *err);
void silt_editing_release(silt_editing *editing);
