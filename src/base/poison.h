/* Tells AddressSanitizer which parts of silt's own allocators' memory are in use. */
#pragma once

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SILT_ADDRESS_SANITIZER
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(SILT_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#define POISON(start, size) __asan_poison_memory_region(start, size)
#define UNPOISON(start, size) __asan_unpoison_memory_region(start, size)
#define IS_SANITIZED true
#else
#define POISON(start, size) ((void)0)
#define UNPOISON(start, size) ((void)0)
#define IS_SANITIZED false
#endif
