#include "text/read.h"
#include "text/chunk_queue.h"

typedef struct text_stream {
    silt_stream stream;
    silt_arena arena;
    silt_text_file *files;
    size_t file_count;
    silt_text_plan plan;
    const silt_zone *zone;
    silt_progress progress;
    silt_chunk_queue *chunks;
} text_stream;

typedef struct survey {
    silt_text_column columns;
    bool is_partial, has_semicolons;
    bool has_commas, has_points; /* As decimal marks, in any column. */
} survey;

static silt_status take_survey(text_stream *self, bool first_only, silt_buffer *notes, survey *out,
                               silt_error *err) {
    SCOPED(silt_chunk_queue_drop) silt_chunk_queue *chunks = NULL;
    TRY(silt_chunk_queue_open(&self->plan, self->files, self->file_count, first_only,
                              &self->progress, &chunks, err));
    *out = (survey){0};
    for (const silt_text_file *noted = NULL;;) {
        silt_text_chunk *chunk;
        TRY(silt_chunk_queue_next(chunks, &chunk, err));
        if (!chunk) break;
        TRY(silt_text_column_merge(&out->columns, &chunk->survey, &self->arena, err));
        if (!chunk->layout || chunk->file == noted) continue;
        noted = chunk->file;
        out->has_semicolons |= chunk->layout->dialect.separator == ';';
        if (notes && chunk->layout->title_lines > 0)
            silt_buffer_format(notes,
                               "The header of '%s' is on line %zu; what is above it was skipped.\n",
                               noted->name, chunk->layout->title_lines + 1);
    }
    for (size_t i = 0; i < out->columns.field_count; i++) {
        char mark = silt_evidence_decimal_mark(&out->columns.fields[i].evidence);
        out->has_commas |= mark == ',';
        out->has_points |= mark == '.';
    }
    out->is_partial = silt_chunk_queue_left_some(chunks);
    return SILT_OK;
}

/* Each of these failures may go away once more rows are seen. */

static silt_status settle_dates(const silt_text_column *column, silt_spelling *spelling,
                                silt_error *err) {
    if (spelling->date_order != SILT_YEAR_FIRST ||
        silt_evidence_date_order(&column->evidence, &spelling->date_order))
        return SILT_OK;
    return silt_fail(err, SILT_INVALID,
                     "in column `%s`, '%s' may have its day or its month first; say which with "
                     "--date-format dd/MM/yyyy or MM/dd/yyyy (in SQL, the option dateFormat)",
                     column->name, column->evidence.unclear);
}

static silt_status settle_numbers(const silt_text_column *column, const survey *all,
                                  silt_spelling *spelling, silt_error *err) {
    bool has_comma = silt_evidence_decimal_mark(&column->evidence) == ',';
    spelling->allows_comma = spelling->is_guess ? has_comma : all->has_semicolons;
    spelling->allows_point = !has_comma;
    /* The other mark further down would make this as unclear as one that has been seen. */
    bool may_have_other =
        (has_comma ? all->has_points : all->has_commas) || (all->is_partial && all->has_semicolons);
    if (!may_have_other || !silt_evidence_may_group_thousands(&column->evidence)) return SILT_OK;
    return silt_fail(err, SILT_INVALID,
                     "in column `%s`, the %s of '%s' may mark thousands, as the file has decimal "
                     "%ss; save it without such marks, or keep the column as text with --schema",
                     column->name, has_comma ? "comma" : "point", column->evidence.unclear,
                     has_comma ? "point" : "comma");
}

static silt_status settle_column(text_stream *self, const survey *all, size_t index,
                                 silt_field *field, silt_spelling *spelling, silt_error *err) {
    const silt_text_plan *plan = &self->plan;
    const silt_text_column *column = &all->columns.fields[index];
    ptrdiff_t declared = plan->declared ? silt_type_find(plan->declared, column->name, index) : -1;
    *spelling = (silt_spelling){
        .allows_point = true, .date_order = plan->options.date_order, .zone = self->zone};
    *field = (silt_field){column->name, silt_type_of(SILT_TYPE_STRING), true};
    if (declared >= 0) {
        *field = plan->declared->fields[declared];
    } else if (!plan->options.all_text) {
        bool is_unseen = false;
        spelling->is_guess = true;
        TRY_ALLOC(field->type = silt_text_column_type(column, &self->arena, &is_unseen));
        if (is_unseen && all->is_partial)
            return silt_fail(err, SILT_INVALID, "too little is known");
    }
    if (silt_type_is_numeric(field->type)) return settle_numbers(column, all, spelling, err);
    bool is_date = silt_type_is_datetime(field->type);
    return is_date ? settle_dates(column, spelling, err) : SILT_OK;
}

static silt_status settle(text_stream *self, const survey *all, silt_error *err) {
    size_t count = all->columns.field_count;
    if (count == 0)
        return silt_fail_as(err, SILT_INVALID, "UNABLE_TO_INFER_SCHEMA",
                            "'%s' is empty, so it has no columns; give a file that has some",
                            self->files->name);
    silt_field *fields = ARENA_NEW(&self->arena, silt_field, count);
    silt_spelling *spellings = ARENA_NEW(&self->arena, silt_spelling, count);
    TRY_ALLOC(fields && spellings);
    for (size_t i = 0; i < count; i++)
        TRY(settle_column(self, all, i, &fields[i], &spellings[i], err));
    self->plan.spellings = spellings;
    self->plan.is_guess = all->is_partial;
    TRY_ALLOC(self->stream.schema = self->plan.schema =
                  silt_struct_type(&self->arena, fields, count));
    return SILT_OK;
}

static void note_near_misses(const silt_text_plan *plan, const survey *all, silt_buffer *notes) {
    for (size_t i = 0; notes && i < all->columns.field_count; i++) {
        const silt_text_column *column = &all->columns.fields[i];
        if (plan->spellings[i].is_guess && column->evidence.culprit[0])
            silt_buffer_format(notes, "Column `%s` is kept as text because of '%s'.\n",
                               column->name, column->evidence.culprit);
    }
}

static silt_status next_batch(silt_stream *stream, silt_array **batch, silt_error *err) {
    text_stream *self = (text_stream *)stream;
    if (!self->chunks)
        TRY(silt_chunk_queue_open(&self->plan, self->files, self->file_count, false,
                                  &self->progress, &self->chunks, err));
    silt_text_chunk *chunk;
    do TRY(silt_chunk_queue_next(self->chunks, &chunk, err));
    while (chunk && chunk->batch->length == 0);
    *batch = chunk ? MOVE(chunk->batch) : NULL;
    return SILT_OK;
}

static void close_stream(silt_stream *stream) {
    text_stream *self = (text_stream *)stream;
    silt_chunk_queue_drop(&self->chunks);
    for (size_t i = 0; i < self->file_count; i++) silt_store_drop(&self->files[i].store);
    silt_arena_release(&self->arena);
    free(self);
}

static bool keep_text(const char **text, silt_arena *arena) {
    return !*text || (*text = silt_arena_text(arena, *text));
}

static bool keep_request(text_stream *self, const silt_text_file *files, size_t count) {
    silt_text_plan *plan = &self->plan;
    if (!(self->files = ARENA_NEW(&self->arena, silt_text_file, count))) return false;
    while (self->file_count < count) {
        silt_text_file *file = &self->files[self->file_count];
        *file = files[self->file_count++];
        silt_store_retain(file->store);
        if (!keep_text(&file->path, &self->arena) || !keep_text(&file->name, &self->arena))
            return false;
    }
    return keep_text(&plan->options.encoding, &self->arena) &&
           keep_text(&plan->options.null_text, &self->arena) &&
           (!plan->declared || (plan->declared = silt_type_copy(&self->arena, plan->declared)));
}

silt_status silt_text_open(const silt_text_file *files, size_t count,
                           const silt_text_request *request, silt_buffer *notes, silt_stream **out,
                           silt_error *err) {
    text_stream *self = malloc(sizeof *self);
    TRY_ALLOC(self);
    *self = (text_stream){.stream = {NULL, next_batch, close_stream},
                          .plan = {request->options, request->declared},
                          .zone = request->zone,
                          .progress = request->progress};
    SCOPED(silt_stream_drop) silt_stream *stream = &self->stream;
    TRY_ALLOC(keep_request(self, files, count));
    survey all;
    TRY(take_survey(self, request->may_guess, notes, &all, err));
    silt_status status = settle(self, &all, err);
    if (status == SILT_INVALID && all.is_partial) {
        TRY(take_survey(self, false, NULL, &all, err));
        status = settle(self, &all, err);
    }
    TRY(status);
    note_near_misses(&self->plan, &all, notes);
    *out = MOVE(stream);
    return SILT_OK;
}
