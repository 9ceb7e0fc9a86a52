#include "sql/session.h"

#include "base/process_lock.h"
#include "base/system.h"

#include <stdio.h>

silt_status silt_sql_context_start(silt_session *session, silt_arena *arena, silt_sql_context *out,
                                   silt_error *err) {
    *out = (silt_sql_context){.now_micros = silt_now_micros(), .arena = arena, .session = session};
    silt_process_lock();
    out->zone = session->zone;
    out->settings = session->settings;
    out->database = silt_arena_text(arena, session->database);
    silt_process_unlock();
    TRY_ALLOC(out->database);
    return SILT_OK;
}

void silt_session_set_zone(silt_session *session, const silt_zone *zone) {
    silt_process_lock();
    session->zone = zone;
    silt_process_unlock();
}

void silt_session_set_switch(silt_session *session, size_t offset, bool is_on) {
    silt_process_lock();
    *(bool *)((char *)&session->settings + offset) = is_on;
    silt_process_unlock();
}

void silt_session_set_database(silt_session *session, const char *name) {
    silt_process_lock();
    (void)snprintf(session->database, sizeof session->database, "%s", name);
    silt_process_unlock();
}
