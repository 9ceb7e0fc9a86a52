/* What collecting row changes and applying them share. */
#pragma once

#include "base/interner.h"
#include "log/deletion_vector.h"
#include "table/change/modify_copy.h"
#include "table/change/rewrite.h"
#include "table/define/rules.h"

typedef enum silt_file_fate {
    SILT_FATE_REMOVED,
    SILT_FATE_VECTOR,
    SILT_FATE_REWRITTEN
} silt_file_fate;

typedef struct silt_edited_file {
    silt_file_action action;
    silt_vector *deleted, *updated;
    silt_value_queue values;
    bool moves_updated; /* Its updated rows leave it, and their new versions go to other files. */

    /* What became of it. */
    silt_file_fate fate;
    int64_t row_count, remaining_rows;
    uint64_t group_values_size; /* About the new values that a rewrite holds at once. */
    silt_buffer vector;
    silt_rewritten_file rewritten;
    silt_arena arena;
} silt_edited_file;

struct silt_modify {
    silt_arena arena;
    silt_modify_setup setup;
    const bool *changed, *same;
    const silt_rules *rules;
    silt_value_store values;

    pthread_mutex_t lock; /* Guards the files while changes are collected. */
    silt_interner paths;  /* Numbers the files. */
    silt_edited_file **files;
    size_t file_count;
    silt_buffer written; /* The actions of new files, while they are this one's to remove. */
    silt_arena actions;  /* What they point to. */
};

/* Gives each file its fate, and its vector or its rewritten form. */
silt_status silt_modify_apply_to_files(silt_modify *modify, silt_error *err);
