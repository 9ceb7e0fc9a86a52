/* Crossing to and from Arrow's C interfaces, without a copy wherever the layouts agree. */
#pragma once

#include "column/stream.h"

#include <silt/arrow_abi.h>

typedef struct silt_import_options {
    bool truncate_timestamps; /* Drops nanoseconds, rather than refusing a value that has some. */
} silt_import_options;

/* Gives Delta's type for each Arrow type, or refuses it by name. Leaves `from` to the caller. */
silt_status silt_schema_import(const struct ArrowSchema *from, silt_arena *arena,
                               const silt_type **out, silt_error *err);
silt_status silt_schema_export(const silt_type *schema, struct ArrowSchema *out, silt_error *err);

/* Both take over `from`, after a failure too. An import checks what it is given, and hands a large
 * batch on in slices; the caller's batch is released, on any thread, with the last array that
 * borrows from it. A stream that silt exported is imported as it was, with no checks. */
silt_status silt_stream_import(struct ArrowArrayStream *from, const silt_import_options *options,
                               silt_stream **out, silt_error *err);
silt_status silt_stream_export(silt_stream *from, struct ArrowArrayStream *out, silt_error *err);

/* Why the last call on a stream failed; with status and class if the stream is silt's own. */
void silt_arrow_stream_error(struct ArrowArrayStream *stream, silt_error *out);
