/** Streams of rows. */
#ifndef SILT_STREAM_H
#define SILT_STREAM_H

#include <silt/arrow_abi.h>
#include <silt/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Tells why the last call on `rows` failed: with status and class if silt made the stream. */
SILT_API silt_status silt_stream_error(struct ArrowArrayStream *rows, silt_error *err);

#ifdef __cplusplus
}
#endif
#endif
