/* Base64 with padding, as in RFC 4648. */
#pragma once

#include "base/buffer.h"

void silt_base64_write(silt_buffer *out, silt_bytes bytes);
/* Appends the bytes; false if `text` is not Base64. */
bool silt_base64_read(silt_buffer *out, silt_bytes text);
