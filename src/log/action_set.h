/* The parsed lines of one commit, compacted file or checkpoint: counted, and immutable once read.
 */
#pragma once

#include "log/actions.h"
#include "store/store.h"

typedef enum silt_action_detail {
    SILT_ACTIONS_HEADER, /* File actions may be left out. */
    SILT_ACTIONS_BARE,   /* They may lack what SILT_FILES_BARE lacks. */
    SILT_ACTIONS_WHOLE
} silt_action_detail;

typedef struct silt_action_set {
    _Atomic size_t references;
    silt_action_detail detail;
    size_t text_size;
    silt_arena arena;
    silt_logged_file *files; /* The add, remove and cdc actions, in order. */
    size_t file_count;
    const silt_json **others; /* The rest, in order; the key of each is its kind. */
    size_t other_count;
} silt_action_set;

silt_status silt_action_set_parse(silt_bytes lines, silt_action_set **out, silt_error *err);
/* The same for the text of a file, which is refused if it was cut short. Errors name the file. */
silt_status silt_action_set_of_file(silt_bytes text, const char *path, silt_action_detail detail,
                                    silt_action_set **out, silt_error *err);
/* A file that is small or remote is parsed whole, which spares reading it again. */
silt_status silt_action_set_read(silt_store *store, const char *path, silt_action_detail detail,
                                 silt_action_set **out, silt_error *err);
silt_status silt_action_set_of_version(silt_store *store, const char *root, int64_t version,
                                       silt_action_set **out, silt_error *err);
silt_action_set *silt_action_set_retain(silt_action_set *set); /* Accepts NULL. */
void silt_action_set_drop(silt_action_set **set);

/* The last action of this kind, such as "protocol"; NULL if there is none, or no set. */
const silt_json *silt_action_set_last(const silt_action_set *set, const char *kind);

/* Gives the next line that is not blank, with its line break, and takes it off `rest`; empty at the
 * end. */
silt_bytes silt_next_line(silt_bytes *rest);
