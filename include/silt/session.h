/** Spark SQL statements, and the names that they know. */
#ifndef SILT_SESSION_H
#define SILT_SESSION_H

#include <silt/arrow_abi.h>
#include <silt/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A warehouse, a time zone, a current database and temporary views. Threads may share a session,
 *  and a forked child may go on using it. */
typedef struct silt_session silt_session;

typedef struct silt_session_options {
    size_t struct_size;
    /** The folder of the catalog and of managed tables, made on first need. NULL means
     *  `$SILT_WAREHOUSE`, else `silt-warehouse` in the working directory of this call. */
    const char *warehouse;
    const char *time_zone; /**< Such as "Europe/Paris" or "+02:00"; NULL means UTC. */
    /** Queries of Parquet files drop nanoseconds, rather than refusing a value that has some. */
    bool truncate_timestamps;
    bool reserved[7];
    silt_storage_options storage; /**< For every table that a statement names. */
} silt_session_options;
#define SILT_SESSION_OPTIONS_INIT                                                                  \
    { .struct_size = sizeof(silt_session_options) }

/** Touches no file. */
SILT_API silt_status silt_session_open(const silt_session_options *options, silt_session **out,
                                       silt_error *err);
/** Accepts NULL. Streams that the session gave may outlive it. */
SILT_API void silt_session_free(silt_session *session);

typedef struct silt_statement_options {
    size_t struct_size;
    silt_progress progress; /**< Must stay valid until the statement's rows are released. */
} silt_statement_options;
#define SILT_STATEMENT_OPTIONS_INIT                                                                \
    { .struct_size = sizeof(silt_statement_options) }

/** Runs one statement; a `;` may follow it. The caller releases `*rows`, which has no columns if
 *  the statement has no result; with `rows` NULL, a result is dropped unread. Changes are made
 *  before the call returns. `note` may be NULL; it gets NULL or a static sentence for the user,
 *  such as why the statement had nothing to do. */
SILT_API silt_status silt_session_run(silt_session *session, const char *statement,
                                      const silt_statement_options *options,
                                      struct ArrowArrayStream *rows, const char **note,
                                      silt_error *err);

/** The same for the statement of `script` that starts at byte `*offset`, which begins as 0 and
 *  moves past the statement on success. When none is left, `rows->release` is NULL. Errors count
 *  lines from the start of the script. */
SILT_API silt_status silt_session_run_next(silt_session *session, const char *script,
                                           size_t *offset, const silt_statement_options *options,
                                           struct ArrowArrayStream *rows, const char **note,
                                           silt_error *err);

/** The line, from 1, on which that statement starts. */
SILT_API size_t silt_script_line(const char *script, size_t offset);

/** Whether `script` is empty or ends with a `;` outside any quotes and comments, so that a shell
 *  need not wait for more lines. */
SILT_API bool silt_script_is_complete(const char *script);

/** The name of the session's time zone. Free `*out` with silt_free. */
SILT_API silt_status silt_session_time_zone(silt_session *session, char **out, silt_error *err);

/** The location of the table that SQL calls `name`. Free `*out` with silt_free. */
SILT_API silt_status silt_session_locate(silt_session *session, const char *name, char **out,
                                         silt_error *err);

/** Reads `rows` into memory as the temporary view `name`, in place of any of that name. */
SILT_API silt_status silt_session_register(silt_session *session, const char *name,
                                           struct ArrowArrayStream *rows, silt_error *err);

/** Runs one statement and keeps its result as the temporary view `name`, in place of any of that
 *  name. A query is only checked, and runs whenever the view is read. It keeps the views that it
 *  names as they are now, even one called `name`. SHOW TABLES omits names that start with `.`. */
SILT_API silt_status silt_session_keep(silt_session *session, const char *name,
                                       const char *statement, const silt_statement_options *options,
                                       silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
