#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void silt_base64_write(silt_buffer *out, silt_bytes bytes) {
    for (size_t i = 0; i < bytes.size; i += 3) {
        uint8_t group[3] = {0};
        size_t count = MIN(bytes.size - i, sizeof group);
        memcpy(group, bytes.data + i, count);
        unsigned bits = group[0] << 16 | group[1] << 8 | group[2];
        char text[] = "====";
        for (size_t j = 0; j <= count; j++) text[j] = digits[bits >> (18 - 6 * j) & 63];
        silt_buffer_append(out, text, 4);
    }
}

bool silt_base64_read(silt_buffer *out, silt_bytes text) {
    if (text.size % 4 != 0) return false;
    for (int i = 0; i < 2 && text.size > 0 && text.data[text.size - 1] == '='; i++) text.size--;
    unsigned bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit) return false;
        bits = bits << 6 | (unsigned)(digit - digits);
        if (i % 4 > 0) silt_buffer_byte(out, (int)(bits >> (6 - 2 * (i % 4)) & 0xff));
    }
    return true;
}
