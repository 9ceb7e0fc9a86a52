/* Actions are copied as JSON, so fields that silt does not know survive. */
#include "log/compaction.h"

#include "log/features.h"
#include "log/reconcile.h"
#include "log/snapshot_state.h"

typedef struct compaction {
    silt_reconciler files, others;
    silt_buffer text, key;
} compaction;

static void compaction_release(compaction *run) {
    silt_reconciler_release(&run->files);
    silt_reconciler_release(&run->others);
    silt_buffer_release(&run->text);
    silt_buffer_release(&run->key);
}

static silt_status counts(compaction *run, const silt_json *action, silt_arena *scratch, bool *out,
                          silt_error *err) {
    silt_file_kind kind;
    silt_logged_file file;
    if (action->kind != SILT_JSON_OBJECT || silt_bytes_is(action->key, "commitInfo")) {
        *out = false;
    } else if (silt_is_file_action(action, &kind)) {
        TRY(silt_logged_file_read(action, kind, NULL, scratch, &file, err));
        *out = kind != SILT_FILE_CDC && silt_reconciler_admit(&run->files, &file.action, &run->key);
    } else {
        *out = silt_reconciler_admit_other(&run->others, action, &run->key);
    }
    return SILT_OK;
}

static silt_status add_line(compaction *run, silt_bytes line, silt_arena *scratch,
                            silt_error *err) {
    const silt_json *json;
    TRY(silt_json_parse(line, scratch, &json, err));
    for (const silt_json *action = silt_json_members(json); action; action = action->next) {
        bool is_kept;
        TRY(counts(run, action, scratch, &is_kept, err));
        if (!is_kept) continue;
        silt_buffer_byte(&run->text, '{');
        silt_json_write_member(&run->text, action);
        silt_buffer_text(&run->text, "}\n");
    }
    return SILT_OK;
}

/* The reconciler takes the newest action first. */
static silt_status add_commit(compaction *run, const silt_snapshot *table, int64_t version,
                              silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer text = {0}, lines = {0};
    const char *path = silt_log_version_path(&scratch, table->root, version, ".json");
    TRY_ALLOC(path);
    TRY(silt_store_read_all(table->store, path, &text, err));
    silt_bytes rest = silt_buffer_bytes(&text);
    /* Readers will take the new file in place of this one, and no longer notice its damage. */
    SCOPED(silt_action_set_drop) silt_action_set *checked = NULL;
    TRY(silt_action_set_of_file(rest, path, SILT_ACTIONS_BARE, &checked, err));
    for (silt_bytes line; (line = silt_next_line(&rest)).size;)
        silt_buffer_append(&lines, &line, sizeof line);
    TRY_ALLOC(!lines.failed);
    for (size_t i = lines.size / sizeof(silt_bytes); i-- > 0; silt_arena_reset(&scratch))
        TRY(add_line(run, ((const silt_bytes *)lines.data)[i], &scratch, err));
    return SILT_OK;
}

silt_status silt_log_compact(silt_snapshot *latest, int64_t first, int64_t last, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(compaction_release) compaction run = {0};
    TRY(silt_check_checkpointable(&latest->protocol, &latest->metadata, err));
    if (first < 0 || first >= last || last > latest->version)
        return silt_fail(err, SILT_INVALID,
                         "cannot compact versions %" PRId64 " to %" PRId64
                         "; give two or more, from 0 to %" PRId64,
                         first, last, latest->version);
    for (int64_t version = last; version >= first; version--)
        TRY(add_commit(&run, latest, version, err));
    if (!run.text.size)
        silt_buffer_text(&run.text, "{\"commitInfo\":{}}\n"); /* An empty file looks damaged. */
    const char *ending = silt_arena_format(&scratch, ".%020" PRId64 ".compacted.json", last);
    const char *path = ending ? silt_log_version_path(&scratch, latest->root, first, ending) : NULL;
    TRY_ALLOC(path && !run.text.failed && !run.key.failed);
    silt_status status =
        silt_store_put(latest->store, path, SILT_PUT_IF_ABSENT, silt_buffer_bytes(&run.text), err);
    return status == SILT_EXISTS ? SILT_OK : status;
}
