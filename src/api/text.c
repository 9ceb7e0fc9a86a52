#include <silt/text.h>

#include "api/arguments.h"
#include "column/arrow.h"
#include "text/write.h"

/* Imports first, so that `rows` is taken over whatever fails. */
static silt_status write_as(bool is_csv, struct ArrowArrayStream *rows,
                            const silt_text_options *options, silt_text_sink sink,
                            silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    const silt_zone *zone;
    TRY(silt_stream_import(rows, NULL, &stream, err));
    READ_OPTIONS(silt_text_options, given, options);
    TRY(silt_zone_from_name(given.time_zone, &zone, err));
    if (!sink.write) return silt_fail(err, SILT_INVALID, "the sink has no write function; set one");
    return is_csv ? silt_text_write_csv(stream, zone, !given.raw_csv, sink, err)
                  : silt_text_write_json_lines(stream, zone, sink, err);
}

silt_status silt_write_csv(struct ArrowArrayStream *rows, const silt_text_options *options,
                           silt_text_sink sink, silt_error *err) {
    return write_as(true, rows, options, sink, err);
}

silt_status silt_write_json_lines(struct ArrowArrayStream *rows, const silt_text_options *options,
                                  silt_text_sink sink, silt_error *err) {
    return write_as(false, rows, options, sink, err);
}

silt_status silt_rows_as_text(struct ArrowArrayStream *rows, const silt_text_options *options,
                              struct ArrowArrayStream *out, silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    const silt_zone *zone;
    TRY(silt_stream_import(rows, NULL, &stream, err));
    READ_OPTIONS(silt_text_options, given, options);
    TRY(silt_zone_from_name(given.time_zone, &zone, err));
    silt_stream *shown;
    TRY(silt_text_show(MOVE(stream), zone, &shown, err));
    return silt_stream_export(shown, out, err);
}
