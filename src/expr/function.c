#include "expr/function.h"

static const silt_function *const families[] = {
    silt_comparison_functions, silt_logic_functions,     silt_arithmetic_functions,
    silt_pattern_functions,    silt_regex_functions,     silt_collection_functions,
    silt_string_functions,     silt_math_functions,      silt_date_functions,
    silt_time_functions,       silt_date_text_functions, silt_case_functions,
    silt_variant_functions,    silt_digest_functions};

const silt_function *silt_function_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const silt_function *function = families[i]; function->name; function++)
            if (function->name[0] == name[0] && strcmp(function->name, name) == 0) return function;
    return NULL;
}

silt_names silt_function_names(silt_arena *arena) {
    const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const silt_function *function = families[i]; function->name; function++) {
            if (function->flags & SILT_SYNTAX) continue;
            if (!(names = silt_arena_grow(arena, names, count, sizeof *names)))
                return (silt_names){0};
            names[count++] = function->name;
        }
    }
    return (silt_names){names, count};
}
