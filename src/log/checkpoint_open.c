/* Opens a checkpoint's files, and reads the few actions in them that are not about data files. */
#include "base/pool.h"
#include "log/checkpoint_read.h"
#include "log/segment.h"
#include "store/location.h"

#include <stdatomic.h>

typedef struct opening {
    silt_store *store;
    silt_arena arena;
    const char **paths;
    silt_parquet_file **files;
    const silt_type *schema;
    silt_buffer *lines; /* For each file and each column from the protocol's on. */
} opening;

enum { OTHER_COLUMNS = SILT_CHECKPOINT_COLUMN_COUNT - SILT_CHECKPOINT_PROTOCOL };

typedef struct line_writer {
    const char *action;
    silt_buffer *lines;
} line_writer;

static silt_status write_lines(void *context, const silt_array *rows, silt_error *err) {
    line_writer *writer = context;
    for (size_t row = 0; row < rows->length; row++) {
        silt_buffer_format(writer->lines, "{\"%s\":", writer->action);
        silt_checkpoint_row_to_json(writer->lines, rows, row);
        silt_buffer_text(writer->lines, "}\n");
    }
    TRY_ALLOC(!writer->lines->failed);
    return SILT_OK;
}

static silt_status read_column(void *context, size_t index, silt_error *err) {
    opening *state = context;
    const silt_field *action =
        &state->schema->fields[SILT_CHECKPOINT_PROTOCOL + index % OTHER_COLUMNS];
    line_writer writer = {action->name, &state->lines[index]};
    return silt_checkpoint_visit(state->files[index / OTHER_COLUMNS], action, write_lines, &writer,
                                 err);
}

/* They become lines of JSON, so that they are understood just as a commit's are. */
static silt_status read_other_actions(opening *state, silt_checkpoint *checkpoint,
                                      silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer all = {0};
    size_t count = checkpoint->file_count * OTHER_COLUMNS;
    TRY_ALLOC(state->schema = silt_checkpoint_schema(&state->arena));
    TRY_ALLOC(state->lines = ARENA_NEW(&state->arena, silt_buffer, count));
    silt_status status = silt_parallel_for(count, read_column, state, err);
    for (size_t i = 0; i < count; i++) {
        silt_buffer_append(&all, state->lines[i].data, state->lines[i].size);
        silt_buffer_release(&state->lines[i]);
    }
    TRY(status);
    TRY_ALLOC(!all.failed);
    return silt_action_set_parse(silt_buffer_bytes(&all), &checkpoint->actions, err);
}

static silt_status open_file(void *context, size_t index, silt_error *err) {
    opening *state = context;
    return silt_parquet_open(state->store, state->paths[index], &state->files[index], err);
}

/* Adds the first `count` of the state's paths to the checkpoint's files. */
static silt_status open_files(opening *state, size_t count, silt_checkpoint *checkpoint,
                              silt_error *err) {
    if (!count) return SILT_OK;
    void *files = realloc((void *)checkpoint->files,
                          (checkpoint->file_count + count) * sizeof *checkpoint->files);
    TRY_ALLOC(files);
    checkpoint->files = (silt_parquet_file **)files;
    state->files = checkpoint->files + checkpoint->file_count;
    for (size_t i = 0; i < count; i++) state->files[i] = NULL;
    checkpoint->file_count += count;
    return silt_parallel_for(count, open_file, state, err);
}

silt_status silt_checkpoint_sidecars(const silt_action_set *actions, silt_arena *arena,
                                     silt_names *out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer path = {0};
    const char **names = ARENA_NEW(arena, const char *, actions->other_count);
    TRY_ALLOC(names);
    *out = (silt_names){names, 0};
    for (size_t i = 0; i < actions->other_count; i++) {
        if (!silt_bytes_is(actions->others[i]->key, "sidecar")) continue;
        path.size = 0;
        silt_percent_decode(&path,
                            silt_json_scalar_text(silt_json_get(actions->others[i], "path")));
        const char *decoded = silt_buffer_copy(&path, arena);
        TRY_ALLOC(decoded);
        const char *slash = strrchr(decoded, '/');
        names[out->count++] = slash ? slash + 1 : decoded;
    }
    return SILT_OK;
}

static silt_status open_sidecars(opening *state, const char *root, silt_checkpoint *checkpoint,
                                 silt_error *err) {
    silt_arena *arena = &state->arena;
    silt_names names;
    TRY(silt_checkpoint_sidecars(checkpoint->actions, arena, &names, err));
    const char *folder = silt_log_path(arena, root, SILT_SIDECAR_FOLDER);
    TRY_ALLOC(folder && (state->paths = ARENA_NEW(arena, const char *, names.count)));
    for (size_t i = 0; i < names.count; i++)
        TRY_ALLOC(state->paths[i] = silt_location_join(arena, folder, names.items[i]));
    return open_files(state, names.count, checkpoint, err);
}

static void opening_release(opening *state) { silt_arena_release(&state->arena); }

silt_status silt_checkpoint_open(silt_store *store, const char *root, silt_names names,
                                 silt_checkpoint **out, silt_error *err) {
    SCOPED(opening_release) opening state = {.store = store};
    SCOPED(silt_checkpoint_drop) silt_checkpoint *checkpoint = calloc(1, sizeof *checkpoint);
    TRY_ALLOC(checkpoint);
    checkpoint->references = 1;
    TRY_ALLOC(state.paths = ARENA_NEW(&state.arena, const char *, names.count));
    for (size_t i = 0; i < names.count; i++)
        TRY_ALLOC(state.paths[i] = silt_log_path(&state.arena, root, names.items[i]));

    if (silt_ends_with(names.items[0], ".json")) {
        TRY(silt_action_set_read(store, state.paths[0], SILT_ACTIONS_WHOLE, &checkpoint->actions,
                                 err));
    } else {
        TRY(open_files(&state, names.count, checkpoint, err));
        TRY(read_other_actions(&state, checkpoint, err));
    }
    if (!silt_action_set_last(checkpoint->actions, "protocol") ||
        !silt_action_set_last(checkpoint->actions, "metaData"))
        return silt_fail(err, SILT_CORRUPT,
                         "the checkpoint '%s' lacks the protocol or metaData action; restore it",
                         state.paths[0]);
    TRY(open_sidecars(&state, root, checkpoint, err));
    *out = MOVE(checkpoint);
    return SILT_OK;
}

silt_checkpoint *silt_checkpoint_retain(silt_checkpoint *checkpoint) {
    if (checkpoint) atomic_fetch_add(&checkpoint->references, 1);
    return checkpoint;
}

void silt_checkpoint_drop(silt_checkpoint **checkpoint) {
    silt_checkpoint *dropped = MOVE(*checkpoint);
    if (!dropped || atomic_fetch_sub(&dropped->references, 1) > 1) return;
    silt_action_set_drop(&dropped->actions);
    for (size_t i = 0; i < dropped->file_count; i++) silt_parquet_drop(&dropped->files[i]);
    free((void *)dropped->files);
    free(dropped);
}
