/* The Hilbert curve follows Skilling, "Programming the Hilbert curve" (2004): coordinates are
 * changed in place so that interleaving their bits, as for Z-order, gives the place. Every loop
 * runs over points without a branch, so that it vectorises. */
#include "table/optimize/curve.h"

/* All ones if the bit is set. */
static inline uint16_t mask_of(uint16_t value, unsigned bit) {
    return (uint16_t) - ((value >> bit) & 1);
}

/* Below `bit`, reflects the first axis where `other` has that bit, and else swaps the two. */
static void turn(uint16_t *restrict first, uint16_t *restrict other, unsigned bit, size_t count) {
    uint16_t lower = (uint16_t)((1U << bit) - 1);
    for (size_t i = 0; i < count; i++) {
        uint16_t is_set = mask_of(other[i], bit);
        uint16_t swapped = (first[i] ^ other[i]) & lower & ~is_set;
        first[i] ^= swapped | (lower & is_set);
        other[i] ^= swapped;
    }
}

static void to_hilbert(silt_curve_axis *axes, size_t axis_count, unsigned bits, size_t count) {
    for (unsigned bit = bits - 1; bit > 0; bit--) {
        uint16_t lower = (uint16_t)((1U << bit) - 1);
        for (size_t i = 0; i < count; i++) axes[0][i] ^= lower & mask_of(axes[0][i], bit);
        for (size_t axis = 1; axis < axis_count; axis++) turn(axes[0], axes[axis], bit, count);
    }
    /* What is left is a Gray code, which is undone by the parity of all higher bits. */
    for (size_t axis = 1; axis < axis_count; axis++)
        for (size_t i = 0; i < count; i++) axes[axis][i] ^= axes[axis - 1][i];
    silt_curve_axis parity;
    for (size_t i = 0; i < count; i++) parity[i] = axes[axis_count - 1][i] >> 1;
    for (unsigned shift = 1; shift < bits; shift *= 2)
        for (size_t i = 0; i < count; i++) parity[i] ^= parity[i] >> shift;
    for (size_t axis = 0; axis < axis_count; axis++)
        for (size_t i = 0; i < count; i++) axes[axis][i] ^= parity[i];
}

void silt_curve_places(silt_curve_kind kind, silt_curve_axis *axes, size_t axis_count,
                       unsigned bits, size_t count, int64_t *out) {
    if (kind == SILT_CURVE_HILBERT) to_hilbert(axes, axis_count, bits, count);
    memset(out, 0, count * sizeof *out);
    for (unsigned bit = bits; bit-- > 0;)
        for (size_t axis = 0; axis < axis_count; axis++)
            for (size_t i = 0; i < count; i++) out[i] = out[i] << 1 | ((axes[axis][i] >> bit) & 1);
}
