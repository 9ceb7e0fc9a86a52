/* What lasts from one statement to the next. All that changes is guarded by the process lock. */
#pragma once

#include "base/limits.h"
#include "sql/context.h"

typedef struct silt_session {
    silt_arena arena;
    const char *warehouse;
    silt_storage_options storage;
    bool truncate_timestamps;

    const silt_zone *zone;
    silt_sql_settings settings;
    char database[SILT_MAX_CATALOG_NAME + 1];
    struct silt_view *views; /* See sql/view.h. */
} silt_session;

/* The context of a statement that starts now, in `arena`. */
silt_status silt_sql_context_start(silt_session *session, silt_arena *arena, silt_sql_context *out,
                                   silt_error *err);
void silt_session_set_zone(silt_session *session, const silt_zone *zone);
/* `offset` is that of a member of silt_sql_settings. */
void silt_session_set_switch(silt_session *session, size_t offset, bool is_on);
/* `name` is as the catalog gave it. */
void silt_session_set_database(silt_session *session, const char *name);
