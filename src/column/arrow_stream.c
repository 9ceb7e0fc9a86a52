/* Imports a caller's stream, in slices that are small enough to convert. */
#include "column/arrow_layout.h"

#include <stdatomic.h>

enum { SLICE_ROWS = 256 * 1024, SLICE_BYTES = 128 * 1024 * 1024 };

typedef struct imported_stream {
    silt_stream stream;
    struct ArrowArrayStream source;
    silt_arena arena;
    silt_arrow_column rows;
    silt_arrow_reader reader;
    size_t next_row, slice_rows;
} imported_stream;

static silt_status source_failed(imported_stream *in, silt_error *err) {
    silt_error caught;
    silt_arrow_stream_error(&in->source, &caught);
    return silt_error_forward(&caught, err);
}

/* Leaves a batch that has rows to give, or none at the end of the stream. */
static silt_status advance(imported_stream *in, silt_error *err) {
    while (!in->reader.batch || in->next_row == (size_t)in->reader.batch->array.length) {
        silt_arrow_batch_release(MOVE(in->reader.batch));
        SCOPED(silt_malloc_drop) silt_arrow_batch *batch = calloc(1, sizeof *batch);
        TRY_ALLOC(batch);
        if (in->source.get_next(&in->source, &batch->array) != 0) return source_failed(in, err);
        if (!batch->array.release) break;
        atomic_init(&batch->references, 1);
        in->reader.batch = MOVE(batch);
        in->next_row = 0;
    }
    return SILT_OK;
}

/* Takes fewer rows until they fit. Only a size is SILT_UNSUPPORTED once the schema is accepted. */
static silt_status import_slice(imported_stream *in, silt_array **out, silt_error *err) {
    silt_arrow_range range = {&in->reader, &in->rows, &in->reader.batch->array, in->next_row};
    for (;;) {
        range.count = MIN(in->slice_rows, (size_t)range.array->length - range.first);
        in->reader.copy_limit = range.count > 1 ? SLICE_BYTES : INT32_MAX;
        silt_error caught;
        silt_status status = silt_arrow_import(&range, out, &caught);
        if (status != SILT_UNSUPPORTED || range.count == 1) {
            if (status != SILT_OK) silt_error_forward(&caught, err);
            return status;
        }
        in->slice_rows = range.count / 2;
    }
}

static silt_status next_batch(silt_stream *stream, silt_array **out, silt_error *err) {
    imported_stream *in = (imported_stream *)stream;
    *out = NULL;
    TRY(advance(in, err));
    if (!in->reader.batch) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    TRY(import_slice(in, &batch, err));
    if (batch->null_count) return silt_arrow_invalid(&in->rows, "a whole row is null", err);
    in->next_row += batch->length;
    size_t row_size = silt_array_size(batch) / batch->length + 1;
    in->slice_rows = MIN(SLICE_BYTES / 2 / row_size + 1, SLICE_ROWS);
    *out = MOVE(batch);
    return SILT_OK;
}

static void release_source(struct ArrowArrayStream *source) {
    if (source->release) source->release(source);
}

static void close_stream(silt_stream *stream) {
    imported_stream *in = (imported_stream *)stream;
    silt_arrow_batch_release(in->reader.batch);
    release_source(&in->source);
    silt_arena_release(&in->arena);
    free(in);
}

silt_status silt_stream_import(struct ArrowArrayStream *from, const silt_import_options *options,
                               silt_stream **out, silt_error *err) {
    if (!from || !from->release)
        return silt_fail(err, SILT_INVALID,
                         "the Arrow stream is missing or was already used; pass a new one");
    SCOPED(release_source) struct ArrowArrayStream source = *from;
    from->release = NULL;
    if (!source.get_schema || !source.get_next)
        return silt_fail(err, SILT_INVALID,
                         "the Arrow stream lacks get_schema or get_next; set both");
    if ((*out = silt_arrow_unwrap(&source))) return SILT_OK;

    imported_stream *in = malloc(sizeof *in);
    TRY_ALLOC(in);
    *in = (imported_stream){
        {.next = next_batch, .close = close_stream}, source, .slice_rows = SLICE_ROWS};
    source.release = NULL;
    SCOPED(silt_stream_drop) silt_stream *stream = &in->stream;
    if (options) in->reader.options = *options;
    struct ArrowSchema schema = {0};
    if (in->source.get_schema(&in->source, &schema) != 0) return source_failed(in, err);
    silt_status described = silt_arrow_describe(&schema, &in->arena, &in->rows, err);
    if (schema.release) schema.release(&schema);
    TRY(described);
    stream->schema = in->rows.type;
    *out = MOVE(stream);
    return SILT_OK;
}
