/* Run-time choice between a kernel's portable build and its AVX2 build. */
#pragma once

#include <stdbool.h>

#if defined(__x86_64__)
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define TARGET_AVX2
#endif
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Whether TARGET_AVX2 code may run. Setting `$SILT_PORTABLE` turns it off. */
bool silt_cpu_has_avx2(void);
/* Turns the AVX2 builds off, or on again where the processor has them. */
void silt_cpu_set_portable(bool portable);

/* Defines `static void name parameters`, whose one body is built both ways:
 *     KERNEL(negate, (int *values, size_t count), (values, count)) { for (...) ... } */
#define KERNEL(name, parameters, arguments)                                                        \
    ALWAYS_INLINE void name##_body parameters;                                                     \
    TARGET_AVX2 static void name##_avx2 parameters { name##_body arguments; }                      \
    static void name parameters {                                                                  \
        if (silt_cpu_has_avx2())                                                                   \
            name##_avx2 arguments;                                                                 \
        else                                                                                       \
            name##_body arguments;                                                                 \
    }                                                                                              \
    ALWAYS_INLINE void name##_body parameters
