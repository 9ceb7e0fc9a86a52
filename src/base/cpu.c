#include "base/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_bool use_avx2;

void silt_cpu_set_portable(bool portable) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    use_avx2 = !portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    (void)portable;
#endif
}

__attribute__((constructor)) static void detect(void) {
    silt_cpu_set_portable(getenv("SILT_PORTABLE") != NULL);
}

bool silt_cpu_has_avx2(void) { return atomic_load_explicit(&use_avx2, memory_order_relaxed); }
