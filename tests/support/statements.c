#include "support/statements.h"

#include "column/arrow.h"

#include <silt/session.h>

#include <unistd.h>

static silt_session *session;

int session_setup(void **state) {
    if (fixture_setup(state) != 0 || chdir(((fixture *)*state)->folder) != 0) return -1;
    silt_session_options options = SILT_SESSION_OPTIONS_INIT;
    options.warehouse = "w";
    return silt_session_open(&options, &session, NULL) == SILT_OK ? 0 : -1;
}

int session_teardown(void **state) {
    silt_session_free(session);
    return fixture_teardown(state);
}

const char *run(fixture *f, const char *statement) {
    struct ArrowArrayStream rows;
    silt_stream *stream;
    if (silt_session_run(session, statement, NULL, &rows, NULL, &f->error) != SILT_OK)
        fail_msg("%s: %s", statement, f->error.message);
    assert_ok(silt_stream_import(&rows, NULL, &stream, &f->error));
    return rows_stream_text(f, stream);
}

void refused(fixture *f, const char *statement, const char *words) {
    struct ArrowArrayStream rows;
    if (silt_session_run(session, statement, NULL, &rows, NULL, &f->error) == SILT_OK)
        fail_msg("%s succeeded", statement);
    if (!strstr(f->error.message, words))
        fail_msg("%s: no '%s' in: %s", statement, words, f->error.message);
}
