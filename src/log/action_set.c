#include "log/action_set.h"

#include "base/block.h"
#include "base/number_text.h"
#include "base/pool.h"
#include "base/settings.h"
#include "log/completeness.h"
#include "log/segment.h"

#include <stdatomic.h>

enum { PIECE_SIZE = 512 << 10 }; /* A larger file is cut at line ends and parsed in parallel. */
enum { SMALL_FILE = 16 << 10 };

typedef struct piece {
    silt_bytes lines;
    silt_action_detail detail;
    silt_arena arena;
    silt_buffer files, others;
} piece;

silt_bytes silt_next_line(silt_bytes *rest) {
    silt_bytes line = {0};
    while (rest->size && !line.size) {
        const char *end = memchr(rest->data, '\n', rest->size);
        size_t size = end ? (size_t)(end - rest->data) + 1 : rest->size;
        line = (silt_bytes){rest->data, size};
        *rest = (silt_bytes){rest->data + size, rest->size - size};
        /* A run of NUL bytes is what a power cut leaves, and must not pass for a blank line. */
        if (!silt_bytes_trim(line).size && !memchr(line.data, '\0', line.size)) line.size = 0;
    }
    return line;
}

static silt_status keep_action(piece *into, const silt_json *action, silt_error *err) {
    silt_file_kind kind;
    if (action->kind == SILT_JSON_NULL) return SILT_OK;
    if (!silt_is_file_action(action, &kind)) {
        const silt_json *copy = silt_json_copy(&into->arena, action);
        silt_buffer_append(&into->others, (const void *)&copy, sizeof copy);
        TRY_ALLOC(copy && !into->others.failed);
        return SILT_OK;
    }
    silt_logged_file *file = (silt_logged_file *)silt_buffer_reserve(&into->files, sizeof *file);
    TRY_ALLOC(file);
    TRY(silt_logged_file_read(action, kind, into->files.size ? file - 1 : NULL, &into->arena, file,
                              err));
    into->files.size += sizeof *file;
    return SILT_OK;
}

static bool has_ends(silt_bytes line, const char *start, const char *end) {
    size_t head = strlen(start), tail = strlen(end);
    return line.size >= head + tail && memcmp(line.data, start, head) == 0 &&
           memcmp(line.data + line.size - tail, end, tail) == 0;
}

/* A line holds one action, so its ends tell. Any other spelling is parsed to find out. */
static bool is_plain_file_line(silt_bytes line) {
    return has_ends(line, "{\"add\":{", "}}\n") || has_ends(line, "{\"remove\":{", "}}\n");
}

static silt_status parse_piece(void *pieces, size_t index, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    piece *into = (piece *)pieces + index;
    if (index > 0) TRY(silt_interrupt_check(err));
    if (into->detail == SILT_ACTIONS_WHOLE && into->lines.size > SMALL_FILE)
        TRY_ALLOC(silt_arena_reserve(&into->arena, into->lines.size));
    for (silt_bytes line; (line = silt_next_line(&into->lines)).size; silt_arena_reset(&scratch)) {
        bool is_trimmed = into->detail < SILT_ACTIONS_WHOLE && is_plain_file_line(line);
        if (is_trimmed && into->detail == SILT_ACTIONS_HEADER) continue;
        const silt_json *object;
        TRY(is_trimmed ? silt_bare_file_line_parse(line, &scratch, &object, err)
                       : silt_json_parse(line, &scratch, &object, err));
        if (object->kind != SILT_JSON_OBJECT)
            return silt_fail(err, SILT_CORRUPT, "a line is not a JSON object");
        for (const silt_json *action = object->first; action; action = action->next)
            TRY(keep_action(into, action, err));
    }
    return SILT_OK;
}

static size_t cut_pieces(silt_bytes lines, piece *pieces) {
    size_t count = 0;
    while (lines.size) {
        const char *end = lines.size > PIECE_SIZE
                              ? memchr(lines.data + PIECE_SIZE, '\n', lines.size - PIECE_SIZE)
                              : NULL;
        size_t size = end ? (size_t)(end - lines.data) + 1 : lines.size;
        pieces[count++].lines = (silt_bytes){lines.data, size};
        lines = (silt_bytes){lines.data + size, lines.size - size};
    }
    return count;
}

/* Moves what the pieces hold into `set`, after a failure too. */
static bool join_pieces(piece *pieces, size_t count, silt_action_set *set) {
    size_t files_size = 0, others_size = 0;
    for (size_t i = 0; i < count; i++) {
        files_size += pieces[i].files.size;
        others_size += pieces[i].others.size;
        silt_arena_adopt(&set->arena, &pieces[i].arena);
    }
    set->files = silt_block_alloc(files_size);
    set->others = (const silt_json **)silt_arena_alloc(&set->arena, others_size);
    for (size_t i = 0; i < count; i++) {
        silt_bytes files = silt_buffer_bytes(&pieces[i].files);
        silt_bytes others = silt_buffer_bytes(&pieces[i].others);
        if (set->files && set->others) {
            memcpy(set->files + set->file_count, files.data, files.size);
            memcpy((void *)(set->others + set->other_count), others.data, others.size);
            set->file_count += files.size / sizeof *set->files;
            set->other_count += others.size / sizeof *set->others;
        }
        silt_buffer_release(&pieces[i].files);
        silt_buffer_release(&pieces[i].others);
    }
    return set->files && set->others;
}

static silt_status parse_lines(silt_bytes lines, silt_action_detail detail, silt_action_set **out,
                               silt_error *err) {
    SCOPED(silt_malloc_drop) piece *pieces = calloc(lines.size / PIECE_SIZE + 1, sizeof *pieces);
    SCOPED(silt_action_set_drop) silt_action_set *set = calloc(1, sizeof *set);
    if (set) set->references = 1;
    TRY_ALLOC(pieces && set);
    set->detail = detail;
    set->text_size = lines.size;
    size_t count = cut_pieces(lines, pieces);
    for (size_t i = 0; i < count; i++) pieces[i].detail = detail;
    silt_status status = silt_parallel_for(count, parse_piece, pieces, err);
    TRY_ALLOC(join_pieces(pieces, count, set));
    if (status == SILT_OK) *out = MOVE(set);
    return status;
}

silt_status silt_action_set_parse(silt_bytes lines, silt_action_set **out, silt_error *err) {
    return parse_lines(lines, SILT_ACTIONS_WHOLE, out, err);
}

silt_status silt_action_set_of_file(silt_bytes text, const char *path, silt_action_detail detail,
                                    silt_action_set **out, silt_error *err) {
    /* No writer commits nothing, so an empty file has lost what it held. */
    silt_status status = text.size ? parse_lines(text, detail, out, err)
                                   : silt_fail(err, SILT_CORRUPT, "it is empty");
    if (status == SILT_OK && (status = silt_commit_check_count(*out, err)) != SILT_OK)
        silt_action_set_drop(out);
    if (status != SILT_OK) silt_error_prefix(err, "cannot read '%s': ", path);
    if (status == SILT_CORRUPT) silt_error_suffix(err, "; restore the file");
    return status;
}

silt_status silt_action_set_read(silt_store *store, const char *path, silt_action_detail detail,
                                 silt_action_set **out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    TRY(silt_store_read_all(store, path, &text, err));
    if (text.size <= SMALL_FILE || store->is_remote) detail = SILT_ACTIONS_WHOLE;
    return silt_action_set_of_file(silt_buffer_bytes(&text), path, detail, out, err);
}

silt_status silt_action_set_of_version(silt_store *store, const char *root, int64_t version,
                                       silt_action_set **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const char *path = silt_log_version_path(&scratch, root, version, ".json");
    TRY_ALLOC(path);
    return silt_action_set_read(store, path, SILT_ACTIONS_WHOLE, out, err);
}

silt_action_set *silt_action_set_retain(silt_action_set *set) {
    if (set) atomic_fetch_add(&set->references, 1);
    return set;
}

void silt_action_set_drop(silt_action_set **set) {
    silt_action_set *dropped = MOVE(*set);
    if (!dropped || atomic_fetch_sub(&dropped->references, 1) > 1) return;
    silt_block_free(dropped->files);
    silt_arena_release(&dropped->arena);
    free(dropped);
}

const silt_json *silt_action_set_last(const silt_action_set *set, const char *kind) {
    for (size_t i = set ? set->other_count : 0; i-- > 0;)
        if (silt_bytes_is(set->others[i]->key, kind)) return set->others[i];
    return NULL;
}
