/* A session's temporary views. A view is immutable and counted, so replacing or dropping one does
 * not disturb those who are reading it. */
#pragma once

#include "sql/session.h"

typedef struct silt_view {
    _Atomic size_t references;
    struct silt_view *next; /* In the session. */
    silt_arena arena;
    const char *name;

    /* Either a query, with the settings that it was made under, */
    const char *query, *database;
    const silt_zone *zone;
    /* or batches, and the finished stream that keeps their types alive. */
    silt_array **batches;
    size_t batch_count;
    silt_stream *source;
} silt_view;

/* NULL if there is none. */
silt_view *silt_view_find(silt_session *session, const char *name);
void silt_view_drop(silt_view **view);
/* A stream of the batches of a view that has no query. */
silt_status silt_view_read(silt_view *view, silt_stream **out, silt_error *err);

/* Takes over `rows`, after a failure too, and replaces any view of that name. */
silt_status silt_view_add_rows(silt_session *session, const char *name, silt_stream *rows,
                               silt_error *err);
silt_status silt_view_add_query(const silt_sql_context *context, const char *name,
                                const char *query, bool may_replace, silt_error *err);
/* False if there was none. */
bool silt_view_remove(silt_session *session, const char *name);
/* In no particular order. */
silt_status silt_view_names(silt_session *session, silt_arena *arena, silt_names *out,
                            silt_error *err);
