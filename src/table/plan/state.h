/* What the kinds of plan share. */
#pragma once

#include "base/interner.h"
#include "base/system.h"
#include "log/action_set.h"
#include "table/change/modify_copy.h"
#include "table/plan/plan.h"

typedef enum silt_task_kind {
    SILT_TASK_SCAN,
    SILT_TASK_WRITE,
    SILT_TASK_INSPECT,
    SILT_TASK_OPTIMIZE,
    SILT_TASK_EDIT,
    SILT_TASK_KINDS
} silt_task_kind;

/* A task or a result, being read. Starts as zero. */
typedef struct silt_message {
    silt_arena arena;
    silt_bytes rest; /* The lines that have not been read. */
    const silt_json *header;
    const char *plan;
    int64_t round, index;
    const silt_file_action *written; /* Of a result. */
    size_t written_count;
} silt_message;

silt_status silt_message_open(const char *text, silt_message *out, silt_error *err);
static inline void silt_message_release(silt_message *message) {
    silt_arena_release(&message->arena);
}
/* Leaves the object open. */
void silt_message_start(silt_buffer *out, const char *plan, int64_t round, int64_t index);
/* A copy for the caller to free with silt_free. */
silt_status silt_message_finish(silt_buffer *text, char **out, silt_error *err);
/* Parses the next line. */
silt_status silt_message_json(silt_message *message, const silt_json **out, silt_error *err);
/* A member that is an integer and not negative. */
silt_status silt_message_count(const silt_json *object, const char *key, int64_t *out,
                               silt_error *err);
/* A member that is an array of exactly `count` integers. */
void silt_message_put_integers(silt_buffer *out, const char *key, const int64_t *values,
                               size_t count);
silt_status silt_message_integers(const silt_json *object, const char *key, int64_t *out,
                                  size_t count, silt_error *err);
#define silt_message_damaged(err)                                                                  \
    silt_fail(err, SILT_INVALID, "a task or a result is damaged; pass its whole text, unchanged")

typedef struct silt_plan_ops {
    /* The lines after the first. */
    void (*write_task)(const silt_plan *, size_t index, silt_buffer *out);
    /* Takes responsibility for the result's files first of all. */
    silt_status (*accept)(silt_plan *, silt_message *result, silt_error *);
    /* Finds no task in the plan, and may start a round. NULL where there is only one. */
    silt_status (*advance)(silt_plan *, silt_error *);
    /* Fills in the plan's info. `next` may be NULL. */
    silt_status (*commit)(silt_plan *, silt_plan **next, silt_error *);
    void (*release)(silt_plan *);
} silt_plan_ops;

/* Each kind's struct begins with it. */
struct silt_plan {
    const silt_plan_ops *ops;
    silt_arena arena;
    silt_plan_options options; /* With the defaults filled in. */
    silt_plan_info info;
    const char *id;
    silt_store *store;
    const char *root;
    const silt_metadata *metadata; /* Of the files that results bring. */

    int64_t round;
    silt_task_kind kind;
    const size_t *starts; /* Task i has the round's items from starts[i] to before starts[i + 1]. */
    silt_interner answered;  /* The round's tasks or writers that have a result. */
    silt_interner attempts;  /* The results that were accepted, in any round. */
    silt_interner committed; /* The paths in commits since a resumed write first began. */
    silt_buffer samples;     /* The location of one file of each accepted result. */
    bool is_over;            /* It has tried to commit, or never can. */
};

/* Allocates a kind's struct of `size` bytes, which is zero but for its start. Drop it after a
 * failure too. */
silt_status silt_plan_new(size_t size, const silt_plan_ops *ops, silt_store *store,
                          const char *root, const silt_plan_options *options, silt_arena *arena,
                          silt_plan **out, silt_error *err);
static inline void silt_plan_drop(silt_plan **plan) { silt_plan_free(MOVE(*plan)); }

/* Opening a file takes about as long as reading so many of its bytes. */
enum { SILT_FILE_COST = 256 << 10 };

/* The bytes for each task, so that work of `total` bytes fills the engine evenly. */
uint64_t silt_plan_share(const silt_plan *plan, uint64_t total);
/* Starts a round whose tasks each take a run of items, of about the same cost in all. */
silt_status silt_plan_divide(silt_plan *plan, silt_task_kind kind, const uint64_t *costs,
                             size_t count, silt_error *err);
/* Sets `*next`, unless `next` is NULL, if the table asks for compaction after this commit. */
void silt_plan_compact_after(const silt_plan *plan, const silt_transaction *committed,
                             const silt_file_options *files, silt_plan **next);

/* Reads a result's new files. After a failure it has those that are safe to remove. */
silt_status silt_plan_read_written(const silt_plan *plan, silt_message *result, silt_error *err);
/* Makes that refuse the files of the commits from version `first` on. */
silt_status silt_plan_note_committed(silt_plan *plan, int64_t first, silt_error *err);
/* A result's files share their fate: they went to a disk that this machine does not see, or were
 * removed with another plan. So the commit looks for one of each. */
silt_status silt_plan_note_sample(silt_plan *plan, const silt_message *result, silt_error *err);
silt_status silt_plan_find_samples(silt_plan *plan, silt_error *err);

/* One attempt at a task. Starts as zero. */
typedef struct silt_attempt {
    silt_message task;
    silt_task_options options;
    struct ArrowArrayStream *rows;
    silt_modify_setup setup;
    silt_scan *scan;
    silt_buffer written; /* The actions of new files, which borrow from the task and the scan. */
    silt_buffer details; /* The result's own lines. */
} silt_attempt;

/* The line that says how a task is to write files. Reading completes the attempt's setup. */
void silt_setup_write(silt_buffer *out, const silt_modify_setup *setup);
silt_status silt_setup_read(silt_attempt *attempt, silt_error *err);
/* Notes new files for the result, or else for removal. */
static inline silt_status silt_attempt_keep(silt_attempt *attempt, const silt_file_action *files,
                                            size_t count, silt_error *err) {
    return silt_keep_written(&attempt->setup, &attempt->written, files, count, err);
}
/* Reads the remaining lines: a scan's spec and its tasks. */
silt_status silt_attempt_read_scan(silt_attempt *attempt, silt_error *err);

silt_status silt_attempt_write(silt_attempt *attempt, silt_error *err);
silt_status silt_attempt_inspect(silt_attempt *attempt, silt_error *err);
silt_status silt_attempt_optimize(silt_attempt *attempt, silt_error *err);
silt_status silt_attempt_edit(silt_attempt *attempt, silt_error *err);

/* A round that changes rows: all of a DELETE or an UPDATE, or the end of a partial overwrite. */
typedef struct silt_edit_round {
    silt_transaction *transaction;
    silt_modify_setup setup;
    silt_scan *scan;
    silt_assignments set;
    silt_modify_metrics *metrics; /* The results add up here. */
} silt_edit_round;

/* Where no file need be read, it does the work and starts no round. */
silt_status silt_edit_round_start(silt_plan *plan, const silt_edit_round *round, silt_error *err);
void silt_edit_round_write_task(const silt_plan *plan, const silt_edit_round *round, size_t index,
                                silt_buffer *out);
silt_status silt_edit_round_accept(const silt_edit_round *round, silt_message *result,
                                   silt_error *err);
