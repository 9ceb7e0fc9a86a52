/* Runs a task, on a machine that has nothing of its plan but the text. */
#include "base/settings.h"
#include "table/plan/state.h"

static const silt_file_action *written_files(const silt_attempt *attempt, size_t *count) {
    *count = attempt->written.size / sizeof(silt_file_action);
    return (const silt_file_action *)attempt->written.data;
}

static void release_attempt(silt_attempt *attempt) {
    size_t count;
    const silt_file_action *files = written_files(attempt, &count);
    if (count) silt_discard_written(attempt->setup.store, attempt->setup.root, files, count);
    silt_buffer_release(&attempt->written);
    silt_buffer_release(&attempt->details);
    silt_scan_drop(&attempt->scan);
    silt_store_drop(&attempt->setup.store);
    silt_message_release(&attempt->task);
}

static silt_status open_attempt(const char *text, silt_attempt *attempt, int64_t *kind,
                                silt_error *err) {
    silt_message *task = &attempt->task;
    TRY(silt_settings_check(err));
    TRY(silt_message_open(text, task, err));
    TRY(silt_message_count(task->header, "kind", kind, err));
    const char *root = silt_json_string(silt_json_get(task->header, "root"));
    if (!root || *kind >= SILT_TASK_KINDS) return silt_message_damaged(err);
    return silt_store_open(root, attempt->options.storage, &task->arena, &attempt->setup.store,
                           &attempt->setup.root, err);
}

static silt_status write_result(const silt_attempt *attempt, char **out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    char id[SILT_UUID_SIZE];
    size_t count;
    const silt_file_action *files = written_files(attempt, &count);
    TRY(silt_uuid_new(id, err));
    TRY_ALLOC(!attempt->details.failed);
    silt_message_start(&text, attempt->task.plan, attempt->task.round,
                       attempt->rows ? attempt->options.writer : attempt->task.index);
    silt_json_put_text(&text, "attempt", id);
    silt_json_put_integer(&text, "written", (int64_t)count);
    silt_buffer_text(&text, "}\n");
    for (size_t i = 0; i < count; i++) {
        silt_file_action_write(&text, &files[i], attempt->setup.metadata);
        silt_buffer_byte(&text, '\n');
    }
    silt_buffer_append(&text, attempt->details.data, attempt->details.size);
    return silt_message_finish(&text, out, err);
}

silt_status silt_task_execute(const char *text, struct ArrowArrayStream *rows,
                              const silt_task_options *options, char **result, silt_error *err) {
    static silt_status (*const RUNNERS[SILT_TASK_KINDS])(silt_attempt *, silt_error *) = {
        [SILT_TASK_WRITE] = silt_attempt_write,
        [SILT_TASK_INSPECT] = silt_attempt_inspect,
        [SILT_TASK_OPTIMIZE] = silt_attempt_optimize,
        [SILT_TASK_EDIT] = silt_attempt_edit};
    SCOPED(release_attempt) silt_attempt attempt = {.options = *options, .rows = rows};
    int64_t kind;
    TRY(open_attempt(text, &attempt, &kind, err));
    if (!RUNNERS[kind])
        return silt_fail(err, SILT_INVALID, "this task is a scan's; run it with silt_task_scan");
    if ((kind == SILT_TASK_WRITE) != (rows != NULL))
        return silt_fail(err, SILT_INVALID, "this task takes %s",
                         rows ? "no rows; give NULL" : "rows; give a stream");
    TRY(RUNNERS[kind](&attempt, err));
    TRY(write_result(&attempt, result, err));
    attempt.written.size = 0;
    return SILT_OK;
}

silt_status silt_attempt_read_scan(silt_attempt *attempt, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_bytes *rest = &attempt->task.rest;
    const silt_scan_spec *read;
    TRY(silt_scan_spec_read(silt_next_line(rest), &arena, &read, err));
    silt_scan_spec *spec = (silt_scan_spec *)silt_arena_copy(&arena, read, sizeof *read);
    TRY_ALLOC(spec);
    spec->progress = attempt->options.progress;
    silt_scan_task *tasks = NULL;
    size_t count = 0;
    for (; rest->size > 0; count++) {
        TRY_ALLOC(tasks = silt_arena_grow(&arena, tasks, count, sizeof *tasks));
        TRY(silt_scan_task_read(silt_next_line(rest), spec, &arena, &tasks[count], err));
    }
    return silt_scan_of_tasks(attempt->setup.store, NULL, spec, tasks, count, &arena,
                              &attempt->scan, err);
}

silt_status silt_task_open_scan(const char *text, const silt_task_options *options, silt_scan **out,
                                silt_error *err) {
    SCOPED(release_attempt) silt_attempt attempt = {.options = *options};
    int64_t kind;
    TRY(open_attempt(text, &attempt, &kind, err));
    if (kind != SILT_TASK_SCAN)
        return silt_fail(err, SILT_INVALID, "this task is no scan's; run it with silt_task_run");
    TRY(silt_attempt_read_scan(&attempt, err));
    *out = MOVE(attempt.scan);
    return SILT_OK;
}
