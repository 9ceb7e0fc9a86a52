/* JSON as a tree in an arena. Numbers stay text, since decimals must not pass through a double. */
#pragma once

#include "base/buffer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum silt_json_kind {
    SILT_JSON_NULL,
    SILT_JSON_FALSE,
    SILT_JSON_TRUE,
    SILT_JSON_NUMBER,
    SILT_JSON_STRING,
    SILT_JSON_ARRAY,
    SILT_JSON_OBJECT
} silt_json_kind;

typedef struct silt_json {
    silt_json_kind kind;
    silt_bytes key;                /* Of an object's member. Unescaped, with a NUL after it. */
    silt_bytes text;               /* Of a string or number, likewise. */
    const struct silt_json *first; /* The first element or member. */
    const struct silt_json *next;  /* The next one of the same parent. */
} silt_json;

/* SILT_CORRUPT if `text` is not one JSON value, SILT_UNSUPPORTED past SILT_MAX_JSON_DEPTH. The tree
 * does not point into `text`. */
silt_status silt_json_parse(silt_bytes text, silt_arena *arena, const silt_json **out,
                            silt_error *err);
/* The same, but of the objects inside the outermost one it may leave out the members not
 * called one of `keys`. Those are passed over, quickly and unchecked. */
silt_status silt_json_parse_inner_keys(silt_bytes text, const silt_bytes *keys, size_t key_count,
                                       silt_arena *arena, const silt_json **out, silt_error *err);

/* These accept NULL and values of another kind, so that look-ups can be chained. */
const silt_json *silt_json_get(const silt_json *object, const char *key); /* NULL for null too. */
const char *silt_json_string(const silt_json *value);
/* Of a string, number or boolean; `data` is NULL for any other. */
silt_bytes silt_json_scalar_text(const silt_json *value);
bool silt_json_integer(const silt_json *value, int64_t *out);
size_t silt_json_count(const silt_json *container);

static inline const silt_json *silt_json_members(const silt_json *object) {
    return object && object->kind == SILT_JSON_OBJECT ? object->first : NULL;
}
static inline const silt_json *silt_json_elements(const silt_json *array) {
    return array && array->kind == SILT_JSON_ARRAY ? array->first : NULL;
}
static inline bool silt_json_is_true(const silt_json *value) {
    return value && value->kind == SILT_JSON_TRUE;
}

/* A deep copy, without the value's siblings; NULL when memory runs out. */
silt_json *silt_json_copy(silt_arena *arena, const silt_json *value);

/* A shallow copy of an object or array, which may be NULL, without the member called `key` and with
 * `last`, if given, under that key. NULL when memory runs out. */
const silt_json *silt_json_rebuild(silt_arena *arena, silt_json_kind kind, const silt_json *old,
                                   const char *key, const silt_json *last);

/* Writes `text` in quotes, escaped. */
void silt_json_write_string(silt_buffer *out, silt_bytes text);
/* Writes `"key":`, after a comma unless it opens its object. */
void silt_json_write_key(silt_buffer *out, const char *key);
/* Writes a comma, unless an object or array has just opened. */
void silt_json_write_comma(silt_buffer *out);
void silt_json_write(silt_buffer *out, const silt_json *value); /* NULL is null. */
/* Writes a member of one object into another, with its key. */
void silt_json_write_member(silt_buffer *out, const silt_json *member);
/* Writes an array of strings. */
void silt_json_write_names(silt_buffer *out, const char *const *names, size_t count);

/* Each writes a key and its value. A NULL `text` writes nothing; the caller closes an object. */
void silt_json_put_text(silt_buffer *out, const char *key, const char *text);
void silt_json_put_integer(silt_buffer *out, const char *key, int64_t value);
void silt_json_put_boolean(silt_buffer *out, const char *key, bool value);
void silt_json_put_object(silt_buffer *out, const char *key);

/* Here because the JSON library has the fastest check. */
bool silt_utf8_is_valid(silt_bytes text);

#ifdef __cplusplus
}
#endif
