#include "parquet/snappy.h"

#include "base/block.h"
#include "base/cpu.h"
#include "base/cursor.h"

/* An element is a literal or a copy of earlier output. The low two bits of its tag say which. */
enum { LITERAL, COPY_1, COPY_2, COPY_4 };
enum { LONGEST_SHORT_LITERAL = 60, LONGEST_COPY = 64, PIECE = 16, WINDOW = 1024 };
_Static_assert((int)LONGEST_COPY <= (int)SILT_BLOCK_PADDING, "an element may overrun its block");

/* A copy's offset is `base` plus the bytes after the tag under `mask`. A short literal poses as a
 * copy that does not overlap, and the rare elements as one that does. */
typedef struct tag_meaning {
    uint32_t mask;
    uint16_t base, length;
} tag_meaning;

#define KIND(tag) ((tag)&3)
#define LENGTH(tag) (KIND(tag) == COPY_1 ? ((tag) >> 2 & 7) + 4 : ((tag) >> 2) + 1)
#define MASK(tag) (KIND(tag) == COPY_1 ? 0xff : KIND(tag) == COPY_2 ? 0xffff : 0)
#define IS_SHORT_LITERAL(tag) (KIND(tag) == LITERAL && LENGTH(tag) <= LONGEST_SHORT_LITERAL)
#define BASE(tag) (KIND(tag) == COPY_1 ? (tag) >> 5 << 8 : IS_SHORT_LITERAL(tag) * LENGTH(tag))
#define TAG(tag)                                                                                   \
    { MASK(tag), BASE(tag), LENGTH(tag) }
#define TAGS_4(tag) TAG(tag), TAG((tag) + 1), TAG((tag) + 2), TAG((tag) + 3)
#define TAGS_16(tag) TAGS_4(tag), TAGS_4((tag) + 4), TAGS_4((tag) + 8), TAGS_4((tag) + 12)
#define TAGS_64(tag) TAGS_16(tag), TAGS_16((tag) + 16), TAGS_16((tag) + 32), TAGS_16((tag) + 48)
static const tag_meaning meanings[256] = {TAGS_64(0), TAGS_64(64), TAGS_64(128), TAGS_64(192)};

typedef struct decoder {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} decoder;

/* Reads all before it writes, as the ranges may overlap. */
ALWAYS_INLINE void move_piece(uint8_t *to, const uint8_t *from) {
    uint8_t piece[PIECE];
    memcpy(piece, from, PIECE);
    memcpy(to, piece, PIECE);
}

/* Each move doubles the stretch that repeats the pattern, until it is a whole piece. */
ALWAYS_INLINE void repeat_pattern(uint8_t *out, size_t offset, size_t length) {
    const uint8_t *from = out - offset, *end = out + length;
    for (; out - from < PIECE && out < end; out += out - from) move_piece(out, from);
    for (; out < end; out += PIECE, from += PIECE) move_piece(out, from);
}

/* Decodes any element, with every check. */
ALWAYS_INLINE bool decode_carefully(decoder *d) {
    uint8_t tag = *d->in++;
    uint32_t following;
    memcpy(&following, d->in, sizeof following);
    size_t length = meanings[tag].length, room = (size_t)(d->out_end - d->out);
    if (KIND(tag) == LITERAL) {
        if (length > LONGEST_SHORT_LITERAL) {
            size_t extra = length - LONGEST_SHORT_LITERAL;
            length = (following & ((UINT64_C(1) << 8 * extra) - 1)) + 1;
            d->in += extra;
        }
        if (d->in > d->in_end || length > (size_t)(d->in_end - d->in) || length > room)
            return false;
        memcpy(d->out, d->in, length);
        d->in += length;
    } else {
        size_t offset =
            KIND(tag) == COPY_4 ? following : (following & meanings[tag].mask) + meanings[tag].base;
        if (offset == 0 || offset > (size_t)(d->out - d->start) || length > room) return false;
        repeat_pattern(d->out, offset, length);
        d->in += KIND(tag) == COPY_4 ? 4 : KIND(tag);
    }
    d->out += length;
    return true;
}

/* Finding the next tag is the one chain that the processor cannot overlap. So the size of an
 * element is first worked out for every byte of a window, as if it were a tag, which leaves a load
 * and an addition per element. */
KERNEL(decode, (const decoder *start, bool *valid), (start, valid)) {
    decoder d = *start;
    uint8_t sizes[WINDOW];
    while (d.in < d.in_end && d.out < d.out_end) {
        const uint8_t *window = d.in;
        size_t count = MIN((size_t)(d.in_end - window), WINDOW), at = 0;
        for (size_t i = 0; i < count; i++)
            sizes[i] = (uint8_t)(KIND(window[i]) ? KIND(window[i]) + 1 : (window[i] >> 2) + 2);
        while (at < count && d.out < d.out_end) {
            const uint8_t *after = window + at + 1;
            size_t tag = after[-1], length = meanings[tag].length;
            uint32_t following;
            memcpy(&following, after, sizeof following);
            size_t offset = (following & meanings[tag].mask) + meanings[tag].base;
            uintptr_t from = (uintptr_t)d.out - offset;
            if (__builtin_expect(offset < length || from < (uintptr_t)d.start, 0)) {
                d.in = window + at;
                if (!decode_carefully(&d)) return;
                at = (size_t)(d.in - window);
                continue;
            }
            from = __builtin_expect_with_probability(KIND(tag), 0, 0.5) ? from : (uintptr_t)after;
            move_piece(d.out, (const uint8_t *)from);
            if (__builtin_expect(length > PIECE, 0))
                for (size_t done = PIECE; done < LONGEST_COPY; done += PIECE)
                    move_piece(d.out + done, (const uint8_t *)from + done);
            d.out += length;
            at += sizes[at];
        }
        d.in = window + at;
    }
    *valid = d.in == d.in_end && d.out == d.out_end;
}

bool silt_snappy_decompress(silt_bytes input, char *out, size_t size) {
    silt_cursor in = silt_cursor_over(input);
    if (silt_cursor_varint(&in) != size || in.failed) return false;
    uint8_t *start = (uint8_t *)out;
    bool valid = false;
    decode(&(decoder){in.next, in.next + in.left, start, start, start + size}, &valid);
    return valid;
}
