/* A stream whose columns are all strings, for a table on a screen. */
#include "text/write.h"

#include "column/format.h"

typedef struct shown_stream {
    silt_stream stream;
    silt_stream *source;
    const silt_zone *zone;
    silt_type schema;
    silt_field fields[];
} shown_stream;

static silt_status next_batch(silt_stream *stream, silt_array **out, silt_error *err) {
    shown_stream *shown = (shown_stream *)stream;
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    *out = NULL;
    TRY(shown->source->next(shown->source, &batch, err));
    if (!batch) return SILT_OK;
    SCOPED(silt_array_drop) silt_array *texts = silt_array_new(&shown->schema, batch->length);
    TRY_ALLOC(texts);
    for (size_t i = 0; i < texts->child_count; i++)
        TRY(silt_array_format(batch->children[i], silt_row_write_shown, shown->zone,
                              &texts->children[i], err));
    *out = MOVE(texts);
    return SILT_OK;
}

static void close_stream(silt_stream *stream) {
    silt_stream_drop(&((shown_stream *)stream)->source);
    free(stream);
}

silt_status silt_text_show(silt_stream *rows, const silt_zone *zone, silt_stream **out,
                           silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *source = rows;
    size_t count = rows->schema->field_count;
    shown_stream *shown = malloc(sizeof *shown + count * sizeof(silt_field));
    TRY_ALLOC(shown);
    *shown =
        (shown_stream){{&shown->schema, next_batch, close_stream},
                       MOVE(source),
                       zone,
                       {.id = SILT_TYPE_STRUCT, .field_count = count, .fields = shown->fields}};
    for (size_t i = 0; i < count; i++)
        shown->fields[i] = (silt_field){rows->schema->fields[i].name,
                                        silt_type_of(SILT_TYPE_STRING), .nullable = true};
    *out = &shown->stream;
    return SILT_OK;
}
