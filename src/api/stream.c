#include <silt/stream.h>

#include "column/arrow.h"

silt_status silt_stream_error(struct ArrowArrayStream *rows, silt_error *err) {
    silt_error caught;
    silt_arrow_stream_error(rows, &caught);
    return silt_error_forward(&caught, err);
}
