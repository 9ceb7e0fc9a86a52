#include "column/utf8.h"

#include "base/cpu.h"
#include "base/json.h"

KERNEL(combine_bytes, (silt_bytes text, uint8_t *out), (text, out)) {
    uint8_t combined = 0;
    for (size_t i = 0; i < text.size; i++) combined |= (uint8_t)text.data[i];
    *out = combined;
}

/* Valid text is valid in each string if no string starts inside a character. */
bool silt_strings_are_utf8(const char *bytes, const int32_t *offsets, size_t count) {
    int32_t end = offsets[count];
    silt_bytes whole = {bytes + offsets[0], (size_t)(end - offsets[0])};
    uint8_t combined;
    combine_bytes(whole, &combined);
    if (combined < 0x80) return true;
    bool splits = false;
    for (; *offsets < end; offsets++) splits |= (bytes[*offsets] & 0xc0) == 0x80;
    return !splits && silt_utf8_is_valid(whole);
}
