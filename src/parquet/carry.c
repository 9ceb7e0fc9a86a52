/* Three ways, from the cheapest: copy a column's chunks, copy its untouched pages, encode it anew.
 * A copy keeps the old statistics only if they are trusted and complete; otherwise its values are
 * read to find them, so that a file's summary is as good whichever way was taken. */
#include "parquet/carry.h"

#include "parquet/carry_chunk.h"
#include "parquet/carry_plain.h"
#include "parquet/write_dictionary.h"

/* One top-level column of the new row group. */
typedef struct target {
    const silt_parquet_layout *layout;
    const silt_stored_leaf *leaves;
    silt_written_chunk *chunks;
    size_t leaf_count, row_count;
    bool joins; /* Several sources. */
} target;

typedef struct encoders {
    silt_chunk_encoder **each;
    size_t count;
} encoders;

static void encoders_release(encoders *all) {
    for (size_t i = 0; i < all->count; i++) silt_chunk_encoder_drop(&all->each[i]);
    free(all->each);
}

static bool is_atomic(const target *to) { return to->leaves->depth == 1; }

/* A dictionary that served the old chunk will serve the new one. Small chunks tell nothing. */
static size_t dictionary_budget(const target *to, const silt_parquet_source *source,
                                const silt_stored_leaf *leaf) {
    if (to->joins) return SILT_LARGE_DICTIONARY;
    const silt_parquet_column *column = silt_leaf_source(source->column, leaf);
    if (!column) return 0;
    const silt_parquet_chunk *old = silt_column_chunk(column, source->group);
    if (!(leaf->depth == 1 ? old->has_dictionary : old->is_all_coded)) return 0;
    return (size_t)MAX(old->uncompressed_size, SILT_LARGE_DICTIONARY);
}

static bool start_encoders(encoders *all, const target *to, const silt_parquet_source *source,
                           bool only_measures) {
    if (!(all->each = calloc(to->leaf_count, sizeof(silt_chunk_encoder *)))) return false;
    all->count = to->leaf_count;
    for (size_t i = 0; i < to->leaf_count; i++) {
        const silt_stored_leaf *leaf = &to->leaves[i];
        silt_chunk_outlook outlook = {to->row_count, dictionary_budget(to, source, leaf),
                                      only_measures};
        all->each[i] = silt_chunk_encoder_new(&to->chunks[i], leaf, to->layout, outlook);
        if (!all->each[i]) return false;
    }
    return true;
}

static silt_status finish_encoders(const encoders *all, silt_error *err) {
    for (size_t i = 0; i < all->count; i++) TRY(silt_chunk_encoder_finish(all->each[i], err));
    return SILT_OK;
}

static silt_status encode_rows(const target *to, const encoders *all, silt_edited_reader *reader,
                               size_t first, size_t end, silt_error *err) {
    const silt_parquet_column *column = reader->source->column;
    bool had_dictionary = silt_column_is_leaf(column) &&
                          silt_column_chunk(column, reader->source->group)->has_dictionary;
    while (first < end) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(silt_edited_read(reader, &first, end, &batch, err));
        bool was_given_up = had_dictionary && reader->met_plain;
        for (size_t i = 0; i < all->count; i++) {
            TRY(silt_chunk_encoder_add(all->each[i], batch, err));
            if (to->joins || was_given_up) /* Its dictionary has yet to show that it pays. */
                TRY(silt_chunk_encoder_review_dictionary(all->each[i], err));
        }
    }
    return SILT_OK;
}

static size_t rows_of(const silt_parquet_source *source) {
    return silt_parquet_group_rows(source->column->file, source->group);
}

static bool has_pages_to_join(const target *to, const silt_parquet_source *source,
                              const encoders *all) {
    size_t rows = rows_of(source);
    return to->joins && is_atomic(to) && silt_chunk_encoder_is_plain(all->each[0]) &&
           silt_leaf_is_copyable(source->column, source->group, to->leaves, to->layout) &&
           silt_source_edit_count(source) == 0 &&
           (!source->keep || silt_bitmap_count(source->keep, 0, rows) == rows);
}

static silt_status encode_sources(const target *to, const silt_parquet_source *sources,
                                  size_t count, bool only_measures, silt_error *err) {
    SCOPED(encoders_release) encoders all = {0};
    TRY_ALLOC(start_encoders(&all, to, sources, only_measures));
    for (size_t i = 0; i < count; i++) {
        SCOPED(silt_edited_reader_release) silt_edited_reader reader = {&sources[i]};
        if (has_pages_to_join(to, &sources[i], &all))
            TRY(silt_carry_plain_pages(all.each[0], to->leaves, to->layout, &reader, err));
        else
            TRY(encode_rows(to, &all, &reader, 0, rows_of(&sources[i]), err));
    }
    return finish_encoders(&all, err);
}

/* The rows of the coded pages that an atomic column's chunk starts with. */
static size_t coded_rows(const silt_written_chunk *chunk) {
    size_t rows = 0;
    for (size_t i = 0; i < chunk->page_count && silt_encoding_is_coded(chunk->pages[i].encoding);
         i++)
        rows += (size_t)chunk->pages[i].bounds.row_count;
    return rows;
}

/* A spare dictionary entry could be a value that is being deleted from another row group. */
static silt_status holds_only_own_values(const target *to, const silt_parquet_source *source,
                                         const silt_written_chunk *chunk, bool *out,
                                         silt_error *err) {
    *out = chunk->pages->offset == 0 || silt_parquet_has_own_dictionaries(source->column->file);
    if (*out || !is_atomic(to)) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *dictionary = NULL;
    TRY(silt_source_used_dictionary(source, coded_rows(chunk), &dictionary, err));
    *out = dictionary != NULL;
    return SILT_OK;
}

static silt_status measure_chunks(const target *to, const silt_parquet_source *source,
                                  silt_error *err) {
    target trial = *to;
    TRY_ALLOC(trial.chunks = calloc(to->leaf_count, sizeof *trial.chunks));
    silt_status status = encode_sources(&trial, source, 1, true, err);
    for (size_t i = 0; i < to->leaf_count; i++) {
        silt_written_chunk *chunk = &to->chunks[i], *measured = &trial.chunks[i];
        chunk->bounds = measured->bounds;
        chunk->nan_count = measured->nan_count;
        chunk->summary_null_count = measured->summary_null_count;
        chunk->is_inexact = false;
        silt_arena_adopt(&chunk->arena, &measured->arena);
        silt_chunk_release(measured);
    }
    free(trial.chunks);
    return status;
}

static silt_status describe_copies(const target *to, const silt_parquet_source *source,
                                   silt_error *err) {
    bool found = true;
    for (size_t i = 0; i < to->leaf_count && found; i++)
        TRY(silt_chunk_take_statistics(&to->chunks[i], source->column, source->group,
                                       &to->leaves[i], !to->layout->options.skips_null_counts,
                                       &found, err));
    if (!found) TRY(measure_chunks(to, source, err));
    for (size_t i = 0; i < to->leaf_count; i++)
        TRY(silt_chunk_take_page_bounds(
            &to->chunks[i], silt_leaf_source(source->column, &to->leaves[i]), source->group, err));
    return SILT_OK;
}

static silt_status copy_chunks(const target *to, const silt_parquet_source *source, bool *is_done,
                               silt_error *err) {
    *is_done = true;
    for (size_t i = 0; i < to->leaf_count && *is_done; i++) {
        silt_written_chunk *chunk = &to->chunks[i];
        TRY(silt_chunk_fetch(chunk, silt_leaf_source(source->column, &to->leaves[i]), source->group,
                             NULL, err));
        *is_done = chunk->page_count > 0;
        if (*is_done) TRY(holds_only_own_values(to, source, chunk, is_done, err));
    }
    if (*is_done) return describe_copies(to, source, err);
    for (size_t i = 0; i < to->leaf_count; i++) {
        silt_chunk_release(&to->chunks[i]);
        to->chunks[i] = (silt_written_chunk){0};
    }
    return SILT_OK;
}

/* An atomic column's old chunk, of which some pages are to be copied. */
typedef struct splice {
    silt_written_chunk old;
    silt_buffer sizes;
    const silt_page_bounds *index;
    bool *is_intact; /* For each page: no edit touches it, and its bounds are complete. */
    size_t page_count, intact_rows;
} splice;

static void splice_release(splice *plan) {
    silt_chunk_release(&plan->old);
    silt_buffer_release(&plan->sizes);
}

static silt_status find_intact_pages(splice *plan, const silt_parquet_source *source,
                                     silt_error *err) {
    silt_arena *arena = &plan->old.arena;
    TRY(silt_parquet_page_bounds(source->column, source->group, arena, &plan->index,
                                 &plan->page_count, err));
    TRY_ALLOC(plan->is_intact = ARENA_NEW(arena, bool, plan->page_count));
    for (size_t i = 0, edit = 0; i < plan->page_count; i++) {
        const silt_page_bounds *page = &plan->index[i];
        size_t rows = (size_t)page->bounds.row_count, end = page->first_row + rows, before = edit;
        while (edit < silt_source_edit_count(source) && (size_t)source->replaced[edit] < end)
            edit++;
        plan->is_intact[i] =
            edit == before && silt_bounds_are_complete(&page->bounds, source->column->type) &&
            (!source->keep || silt_bitmap_find(source->keep, page->first_row, end, false) == end);
        plan->intact_rows += plan->is_intact[i] ? rows : 0;
    }
    return SILT_OK;
}

/* Coded pages can be copied only while no entry of their dictionary has to go. */
static silt_status keep_dictionary(const splice *plan, const silt_parquet_source *source,
                                   silt_chunk_encoder *encoder, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *dictionary = NULL;
    TRY(silt_source_used_dictionary(source, coded_rows(&plan->old), &dictionary, err));
    return dictionary ? silt_chunk_encoder_seed(encoder, dictionary, err) : SILT_OK;
}

static silt_status splice_pages(const target *to, const splice *plan,
                                const silt_parquet_source *source, const encoders *all,
                                silt_error *err) {
    silt_chunk_encoder *encoder = all->each[0];
    SCOPED(silt_edited_reader_release) silt_edited_reader reader = {source};
    for (size_t i = 0; i < plan->page_count; i++) {
        silt_written_page page = plan->old.pages[i];
        page.bounds = plan->index[i].bounds;
        bool is_like_ours = silt_encoding_is_coded(page.encoding)
                                ? silt_chunk_encoder_keeps_codes(encoder)
                                : page.encoding == SILT_ENCODING_PLAIN;
        if (plan->is_intact[i] && is_like_ours && page.type == SILT_PAGE_DATA)
            TRY(silt_chunk_encoder_copy_page(
                encoder, page, (silt_bytes){plan->old.data_pages.data + page.offset, page.size},
                ((const size_t *)plan->sizes.data)[i], err));
        else
            TRY(encode_rows(to, all, &reader, page.first_row,
                            page.first_row + (size_t)page.bounds.row_count, err));
    }
    return finish_encoders(all, err);
}

static silt_status copy_pages(const target *to, const silt_parquet_source *source, bool *is_done,
                              silt_error *err) {
    enum { WORTHWHILE_SHARE = 4 }; /* Copying reads the other pages a second time. */
    if (!is_atomic(to) || !silt_parquet_has_exact_details(source->column->file)) return SILT_OK;
    SCOPED(splice_release) splice plan = {0};
    TRY(find_intact_pages(&plan, source, err));
    if (plan.intact_rows * WORTHWHILE_SHARE < to->row_count) return SILT_OK;
    TRY(silt_chunk_fetch(&plan.old, source->column, source->group, &plan.sizes, err));
    if (!silt_chunk_matches_index(&plan.old, plan.index, plan.page_count)) return SILT_OK;

    *is_done = true;
    SCOPED(encoders_release) encoders all = {0};
    TRY_ALLOC(start_encoders(&all, to, source, false) &&
              silt_buffer_reserve(&to->chunks->data_pages, plan.old.data_pages.size));
    TRY(keep_dictionary(&plan, source, all.each[0], err));
    return splice_pages(to, &plan, source, &all, err);
}

silt_status silt_parquet_group_carry(silt_parquet_group *group, size_t column,
                                     const silt_parquet_source *sources, size_t count,
                                     silt_error *err) {
    const silt_parquet_layout *layout = group->layout;
    size_t first = layout->column_starts[column];
    target to = {layout,
                 &layout->leaves[first],
                 &group->chunks[first],
                 layout->column_starts[column + 1] - first,
                 group->row_count,
                 count > 1};
    if (to.leaf_count == 0 || to.row_count == 0) return SILT_OK;
    bool may_copy = count == 1, is_done = false;
    for (size_t i = 0; i < to.leaf_count && may_copy; i++)
        may_copy = silt_leaf_is_copyable(sources->column, sources->group, &to.leaves[i], layout);
    bool is_changed = to.row_count != rows_of(sources);
    if (may_copy && !is_changed) TRY(silt_source_changes_values(sources, &is_changed, err));
    silt_parquet_source unedited = {sources->column, sources->group};
    if (may_copy && is_changed) TRY(copy_pages(&to, sources, &is_done, err));
    if (may_copy && !is_changed) TRY(copy_chunks(&to, &unedited, &is_done, err));
    return is_done ? SILT_OK : encode_sources(&to, sources, count, false, err);
}
