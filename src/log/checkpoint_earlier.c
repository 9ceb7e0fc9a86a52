/* The file actions of the last checkpoint pass through a batch at a time. What the commits since
 * have not touched is shown to be sound, and then copied as bytes: a whole row group if it is of a
 * good size, and else the pages of its largest field. */
#include "base/block.h"
#include "base/pool.h"
#include "base/settings.h"
#include "column/select.h"
#include "log/checkpoint_files.h"
#include "log/parsed_stats.h"
#include "log/snapshot_state.h"

enum { LANES = 3 };

/* The actions of one kind in one file. */
typedef struct passage {
    silt_checkpoint_files *files;
    silt_file_kind kind;
    const silt_field *written;
    const silt_field *read; /* It may have `stats_parsed` after the fields that are written. */
    silt_action_column column;
    silt_action_column stats, without_stats; /* The same in two parts; only of adds. */
    bool sink_failed;
} passage;

static void count_live(const passage *pass, silt_file_totals more) {
    if (pass->kind == SILT_FILE_ADD) silt_totals_add(&pass->files->live, more.count, more.size);
}

/* Adds the rows that stay to `totals`, and marks them in `keep` unless that is NULL. */
static silt_status choose_rows(const passage *pass, const silt_array *rows, uint8_t *keep,
                               silt_file_totals *totals, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    silt_array *const *fields = rows->children;
    if (pass->kind == SILT_FILE_ADD) TRY(silt_checkpoint_check_adds(fields, err));
    for (size_t row = 0; row < rows->length; row++) {
        silt_vector_descriptor vector;
        bool has_vector = !silt_array_is_null(fields[SILT_FIELD_VECTOR], row);
        if (has_vector)
            TRY(silt_checkpoint_read_vector(fields[SILT_FIELD_VECTOR], row, &vector, err));
        int64_t size = 0, time = 0;
        silt_checkpoint_read_long(fields[SILT_FIELD_SIZE], row, &size);
        silt_checkpoint_read_long(fields[SILT_FIELD_TIME], row, &time);
        if (silt_checkpoint_has_expired(pass->files, pass->kind, time) ||
            !silt_reconciler_allows(&pass->files->reconciler, pass->kind,
                                    silt_array_bytes(fields[SILT_FIELD_PATH], row),
                                    has_vector ? &vector : NULL, &scratch))
            continue;
        silt_totals_add(totals, 1, size);
        if (keep) silt_bit_set(keep, row);
    }
    TRY_ALLOC(!scratch.failed);
    return SILT_OK;
}

/* `page` is NULL or holds these rows and no others. It is taken if they stay as they are. */
static silt_status add_batch(passage *pass, const silt_array *rows, silt_stored_page **page,
                             silt_error *err) {
    SCOPED(silt_block_drop) uint8_t *keep = silt_bitmap_new(rows->length, false);
    SCOPED(silt_array_drop) silt_array *actions = silt_array_new(pass->written->type, rows->length);
    TRY_ALLOC(keep && actions);
    for (size_t i = 0; i < actions->child_count; i++)
        actions->children[i] = silt_array_retain(rows->children[i]);
    if (rows->child_count > SILT_FIELD_COUNT)
        TRY(silt_parsed_stats_fill_in(&actions->children[SILT_FIELD_STATS],
                                      rows->children[SILT_FIELD_COUNT], err));
    silt_file_totals totals = {0};
    TRY(choose_rows(pass, actions, keep, &totals, err));
    count_live(pass, totals);

    SCOPED(silt_array_drop) silt_array *kept = NULL;
    TRY(silt_array_filter(actions, keep, &kept, err));
    bool is_same = page && kept->length == rows->length &&
                   actions->children[SILT_FIELD_STATS] == rows->children[SILT_FIELD_STATS];
    silt_status status =
        silt_checkpoint_sink_add(pass->files->sink, silt_checkpoint_column_of(pass->kind), kept,
                                 is_same ? MOVE(*page) : NULL, err);
    pass->sink_failed = status != SILT_OK;
    return status;
}

static silt_status add_rows(passage *pass, silt_action_reader *reader, size_t first, size_t end,
                            silt_error *err) {
    for (; first < end; first += SILT_CHECKPOINT_VISIT_ROWS) {
        SCOPED(silt_array_drop) silt_array *rows = NULL;
        TRY(silt_action_reader_read(reader, first, MIN(end - first, SILT_CHECKPOINT_VISIT_ROWS),
                                    &rows, err));
        if (rows) TRY(add_batch(pass, rows, NULL, err));
    }
    return SILT_OK;
}

/* A page that is coming, whose statistics a job decodes meanwhile. Other writers make one row group
 * of a whole checkpoint, and this spreads most of the work on it over the threads. */
typedef struct lane {
    silt_action_reader reader;
    size_t first, count;
    silt_stored_page *page;
    silt_job *job;
    silt_array *stats; /* The action with that one field. */
} lane;

typedef struct filtering {
    silt_page_finder *finder;
    silt_action_reader whole, others;
    lane lanes[LANES];
} filtering;

static void filtering_release(filtering *state) {
    for (lane *each = state->lanes; each < state->lanes + LANES; each++) {
        silt_job_cancel(each->job);
        silt_action_reader_release(&each->reader);
        silt_block_free(each->page);
        silt_array_drop(&each->stats);
    }
    silt_action_reader_release(&state->whole);
    silt_action_reader_release(&state->others);
    silt_page_finder_drop(&state->finder);
}

static silt_status read_stats(void *context, size_t unused, silt_error *err) {
    (void)unused;
    lane *next = context;
    return silt_action_reader_read(&next->reader, next->first, next->count, &next->stats, err);
}

static silt_status start_lane(filtering *state, lane *next, silt_error *err) {
    silt_block_drop(&next->page);
    silt_array_drop(&next->stats);
    TRY(silt_page_finder_next(state->finder, &next->first, &next->count, &next->page, err));
    if (next->count) TRY_ALLOC(next->job = silt_job_start(1, read_stats, next));
    return SILT_OK;
}

static silt_status add_page(passage *pass, silt_action_reader *reader, lane *next,
                            silt_error *err) {
    SCOPED(silt_array_drop) silt_array *others = NULL;
    TRY(silt_action_reader_read(reader, next->first, next->count, &others, err));
    TRY(silt_job_finish(MOVE(next->job), err));
    if (!others && !next->stats) return SILT_OK;
    if (!others || !next->stats || others->length != next->stats->length)
        return silt_checkpoint_refuse_uneven(err);
    SCOPED(silt_array_drop) silt_array *rows = silt_array_new(pass->read->type, others->length);
    TRY_ALLOC(rows);
    for (size_t i = 0; i < others->child_count; i++)
        rows->children[i + (i >= SILT_FIELD_STATS)] = silt_array_retain(others->children[i]);
    rows->children[SILT_FIELD_STATS] = silt_array_retain(next->stats->children[0]);
    return add_batch(pass, rows, rows->length == next->count ? &next->page : NULL, err);
}

static silt_status filter_group(passage *pass, size_t group, silt_error *err) {
    const silt_action_column *column = &pass->column;
    size_t end = silt_parquet_group_rows(column->file, group);
    SCOPED(filtering_release)
    filtering state = {NULL, {column, group}, {&pass->without_stats, group}};
    if (silt_action_column_is_empty(column, group)) return SILT_OK;
    if (pass->kind == SILT_FILE_ADD)
        TRY(silt_page_finder_open(silt_checkpoint_sink_layout(pass->files->sink),
                                  SILT_CHECKPOINT_ADD, (silt_parquet_source){column->whole, group},
                                  &state.finder, err));
    if (!state.finder) return add_rows(pass, &state.whole, 0, end, err);
    for (size_t i = 0; i < LANES; i++) {
        state.lanes[i].reader = (silt_action_reader){&pass->stats, group};
        TRY(start_lane(&state, &state.lanes[i], err));
    }
    for (size_t first = 0, turn = 0; first < end; turn++) {
        lane *next = &state.lanes[turn % LANES];
        TRY(add_rows(pass, &state.whole, first, next->first, err));
        if (next->count) TRY(add_page(pass, &state.others, next, err));
        first = next->first + next->count;
        TRY(start_lane(&state, next, err));
    }
    return SILT_OK;
}

typedef struct old_group {
    const passage *pass;
    size_t number;
    silt_job *survey;
    silt_file_totals kept; /* All of its rows, if it can be copied. */
} old_group;

static silt_status count_kept(void *context, const silt_array *rows, silt_error *err) {
    old_group *group = context;
    int64_t all = group->kept.count + (int64_t)rows->length;
    TRY(choose_rows(group->pass, rows, NULL, &group->kept, err));
    return group->kept.count == all ? SILT_OK : SILT_CANCELLED;
}

/* Whatever stops it, the group is read again to be filtered, and a fault is reported then. */
static silt_status survey_group(void *context, size_t unused, silt_error *err) {
    (void)unused, (void)err;
    old_group *group = context;
    const passage *pass = group->pass;
    if (silt_action_column_is_empty(&pass->column, group->number)) return SILT_OK;
    bool skips_stats = pass->kind == SILT_FILE_ADD &&
                       silt_parquet_is_intact(
                           silt_parquet_field(pass->column.whole, SILT_FIELD_STATS), group->number);
    silt_action_column_visit(skips_stats ? &pass->without_stats : &pass->column, group->number,
                             count_kept, group, NULL);
    return SILT_OK;
}

static silt_status add_group(passage *pass, old_group *group, silt_error *err) {
    size_t rows = silt_parquet_group_rows(pass->column.file, group->number);
    TRY(silt_job_finish(MOVE(group->survey), err));
    if (!rows || group->kept.count != (int64_t)rows) return filter_group(pass, group->number, err);
    count_live(pass, group->kept);
    silt_parquet_source source = {pass->column.whole, group->number};
    silt_status status = silt_checkpoint_sink_copy(
        pass->files->sink, silt_checkpoint_column_of(pass->kind), source, rows, err);
    pass->sink_failed = status != SILT_OK;
    return status;
}

/* Reads `stats_parsed` too, if the file has it with types that fit. */
static silt_status want_parsed_stats(passage *pass, const silt_parquet_file *file,
                                     silt_error *err) {
    silt_arena *arena = pass->files->arena;
    const silt_field *parsed =
        silt_parsed_stats_field(arena, pass->files->snapshot->metadata.schema);
    silt_field *fields = ARENA_NEW(arena, silt_field, SILT_FIELD_COUNT + 1);
    TRY_ALLOC(parsed && fields);
    memcpy(fields, pass->written->type->fields, SILT_FIELD_COUNT * sizeof *fields);
    fields[SILT_FIELD_COUNT] = *parsed;
    const silt_type *wanted =
        silt_checkpoint_projection(arena, "add", fields, SILT_FIELD_COUNT + 1);
    TRY_ALLOC(wanted);
    const silt_parquet_column *column;
    if (silt_parquet_resolve(file, wanted, SILT_MATCH_PHYSICAL_NAME, arena, &column, NULL) ==
            SILT_OK &&
        !silt_parquet_is_missing(column = silt_parquet_field(column, 0)) &&
        !silt_parquet_is_missing(silt_parquet_field(column, SILT_FIELD_COUNT)))
        pass->read = wanted->fields;
    return SILT_OK;
}

static silt_status find_part(const silt_parquet_file *file, const silt_field *fields, size_t count,
                             silt_arena *arena, silt_action_column *out, silt_error *err) {
    const silt_type *part = silt_checkpoint_projection(arena, "add", fields, count);
    TRY_ALLOC(part);
    return silt_action_column_find(file, part->fields, arena, out, err);
}

static silt_status find_columns(passage *pass, const silt_parquet_file *file, silt_error *err) {
    silt_arena *arena = pass->files->arena;
    pass->read = pass->written =
        &pass->files->schema->fields[silt_checkpoint_column_of(pass->kind)];
    if (pass->kind == SILT_FILE_ADD) TRY(want_parsed_stats(pass, file, err));
    TRY(silt_action_column_find(file, pass->read, arena, &pass->column, err));
    if (pass->kind != SILT_FILE_ADD) return SILT_OK;

    const silt_field *all = pass->read->type->fields;
    size_t count = pass->read->type->field_count - 1;
    silt_field *others = ARENA_NEW(arena, silt_field, count);
    TRY_ALLOC(others);
    for (size_t i = 0; i < count; i++) others[i] = all[i + (i >= SILT_FIELD_STATS)];
    TRY(find_part(file, others, count, arena, &pass->without_stats, err));
    return find_part(file, &all[SILT_FIELD_STATS], 1, arena, &pass->stats, err);
}

/* The surveys run ahead, while earlier groups go to the disk. */
static silt_status add_file(passage *pass, const silt_parquet_file *file, silt_error *err) {
    size_t count = silt_parquet_group_count(file), ahead = 2 * silt_thread_count();
    old_group *groups = ARENA_NEW(pass->files->arena, old_group, count);
    TRY_ALLOC(groups);
    TRY(find_columns(pass, file, err));
    silt_status status = SILT_OK;
    for (size_t i = 0, started = 0; i < count && status == SILT_OK; i++) {
        for (; started < MIN(i + ahead, count); started++) {
            groups[started] = (old_group){pass, started};
            if (pass->read == pass->written &&
                silt_checkpoint_sink_would_copy(silt_parquet_group_rows(file, started)))
                groups[started].survey = silt_job_start(1, survey_group, &groups[started]);
        }
        status = add_group(pass, &groups[i], err);
    }
    for (size_t i = 0; i < count; i++) silt_job_cancel(groups[i].survey);
    return status;
}

static silt_status add_kind(silt_checkpoint_files *files, silt_file_kind kind, silt_error *err) {
    silt_replay *replay = &files->snapshot->replay;
    for (size_t i = 0; replay->checkpoint && i < replay->checkpoint->file_count; i++) {
        passage pass = {files, kind};
        silt_status status = add_file(&pass, replay->checkpoint->files[i], err);
        replay->checkpoint_failed = status != SILT_OK && !pass.sink_failed;
        TRY(status);
    }
    return SILT_OK;
}

/* The removes follow the recent ones, and the recent adds will follow these. */
silt_status silt_checkpoint_add_earlier(silt_checkpoint_files *files, silt_error *err) {
    TRY(add_kind(files, SILT_FILE_REMOVE, err));
    return add_kind(files, SILT_FILE_ADD, err);
}
