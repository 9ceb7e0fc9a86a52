#include "parquet/unpack.h"

#include "base/cpu.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* At least 57 bits from bit `position` on. */
static inline uint64_t load_bits(const uint8_t *packed, size_t position) {
    uint64_t word;
    memcpy(&word, packed + position / 8, sizeof word);
    return word >> position % 8;
}

static inline void unpack_portable(const uint8_t *packed, unsigned width, size_t first,
                                   size_t count, uint32_t *out) {
    uint64_t mask = (UINT64_C(1) << width) - 1;
    for (size_t i = 0; i < count; i++)
        out[i] = (uint32_t)(load_bits(packed, (first + i) * width) & mask);
}

#if defined(__x86_64__)
/* A value and the up to 7 bits before it must fit a 32-bit lane. */
enum { WIDEST_VECTORISED = 25 };

/* Eight values take `width` bytes. Each half of the vector loads the bytes of four, and a shuffle
 * hands every lane the four bytes that hold its value. */
TARGET_AVX2 static void unpack_avx2(const uint8_t *packed, unsigned width, size_t first,
                                    size_t count, uint32_t *out) {
    packed += first * width / 8;
    int low_bit = (int)(first * width % 8), high_bit = low_bit + 4 * (int)width;
    const uint8_t *high = packed + high_bit / 8;
    __m256i bit =
        _mm256_add_epi32(_mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                            _mm256_set1_epi32((int)width)),
                         _mm256_setr_m128i(_mm_set1_epi32(low_bit), _mm_set1_epi32(high_bit % 8)));
    __m256i shuffle = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bit, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shift = _mm256_and_si256(bit, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    for (size_t i = 0; i < count; i += 8, packed += width, high += width) {
        __m256i bytes = _mm256_loadu2_m128i((const void *)high, (const void *)packed);
        __m256i lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shift);
        _mm256_storeu_si256((void *)(out + i), _mm256_and_si256(lanes, mask));
    }
}
#endif

void silt_unpack(const uint8_t *packed, unsigned width, size_t first, size_t count, uint32_t *out) {
#if defined(__x86_64__)
    if (width <= WIDEST_VECTORISED && silt_cpu_has_avx2()) {
        unpack_avx2(packed, width, first, count, out);
        return;
    }
#endif
    unpack_portable(packed, width, first, count, out);
}

ALWAYS_INLINE bool start_run(silt_hybrid *decoder) {
    silt_cursor *in = &decoder->in;
    uint64_t header = silt_cursor_varint(in);
    if (header > UINT32_MAX) return false;
    decoder->left = header >> 1;
    if (header & 1) {
        size_t size = decoder->left * decoder->width;
        decoder->left *= 8;
        if (size > in->left) { /* Some writers leave out the padding of the last group. */
            size = in->left;
            decoder->left = size * 8 / decoder->width;
        }
        decoder->packed = silt_cursor_take(in, size);
        decoder->position = 0;
    } else {
        size_t size = (decoder->width + 7) / 8;
        const uint8_t *value = silt_cursor_take(in, size);
        if (!value) return false;
        decoder->packed = NULL;
        decoder->value = (uint32_t)(load_bits(value, 0) & ((UINT64_C(1) << size * 8) - 1));
        if ((uint64_t)decoder->value >> decoder->width) return false;
    }
    return !in->failed;
}

/* How many of the next `count` values lie in one run; 0 on failure. */
ALWAYS_INLINE size_t next_piece(silt_hybrid *decoder, size_t count) {
    while (decoder->left == 0)
        if (!start_run(decoder)) return 0;
    return MIN(count, decoder->left);
}

ALWAYS_INLINE void advance(silt_hybrid *decoder, size_t count) {
    decoder->left -= count;
    decoder->position += count;
}

bool silt_hybrid_read(silt_hybrid *decoder, size_t count, uint32_t *out) {
    for (size_t piece; count > 0; count -= piece, out += piece) {
        if (!(piece = next_piece(decoder, count))) return false;
        if (decoder->packed) {
            silt_unpack(decoder->packed, decoder->width, decoder->position, piece, out);
        } else {
            uint32_t value = decoder->value;
            for (size_t i = 0; i < piece; i += SILT_UNPACK_SLACK)
                for (size_t lane = 0; lane < SILT_UNPACK_SLACK; lane++) out[i + lane] = value;
        }
        advance(decoder, piece);
    }
    return true;
}

bool silt_hybrid_read_bytes(silt_hybrid *decoder, size_t count, uint8_t *out) {
    enum { STRIDE = 512 };
    uint32_t wide[STRIDE + SILT_UNPACK_SLACK];
    for (size_t piece; count > 0; count -= piece, out += piece) {
        if (!(piece = next_piece(decoder, count))) return false;
        if (decoder->packed) {
            piece = MIN(piece, STRIDE);
            silt_unpack(decoder->packed, decoder->width, decoder->position, piece, wide);
            for (size_t i = 0; i < piece; i++) out[i] = (uint8_t)wide[i];
        } else {
            memset(out, (int)decoder->value, piece);
        }
        advance(decoder, piece);
    }
    return true;
}

bool silt_hybrid_read_bits(silt_hybrid *decoder, size_t count, uint64_t *out) {
    enum { STRIDE = 56 };
    silt_hybrid local = *decoder; /* The words written could alias the caller's. */
    silt_bit_writer writer = {.next = out};
    for (size_t piece; count > 0; count -= piece) {
        if (!(piece = next_piece(&local, MIN(count, STRIDE)))) return false;
        uint64_t bits =
            local.packed ? load_bits(local.packed, local.position) : -(uint64_t)local.value;
        silt_bit_writer_put(&writer, bits & ((UINT64_C(1) << piece) - 1), (unsigned)piece);
        advance(&local, piece);
    }
    silt_bit_writer_flush(&writer);
    *decoder = local;
    return true;
}

bool silt_hybrid_skip(silt_hybrid *decoder, size_t count) {
    for (size_t piece; count > 0; count -= piece) {
        if (!(piece = next_piece(decoder, count))) return false;
        advance(decoder, piece);
    }
    return true;
}

bool silt_hybrid_skip_repeats(silt_hybrid *decoder, size_t count, uint32_t value) {
    silt_hybrid ahead = *decoder;
    if (next_piece(&ahead, count) < count || ahead.packed || ahead.value != value) return false;
    advance(&ahead, count);
    *decoder = ahead;
    return true;
}
