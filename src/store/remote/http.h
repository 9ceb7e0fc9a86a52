/* One HTTP exchange, over connections that the whole process shares. It never follows a redirect,
 * and always verifies TLS. */
#pragma once

#include "base/text.h"

#include <stdio.h>

/* Headers or a query, borrowed. */
typedef struct silt_pairs {
    silt_property items[12]; /* More than any request has. */
    size_t count;
} silt_pairs;

/* Keeps the pairs in the order of their keys, as signatures need. A NULL `value` adds nothing. */
void silt_pairs_add(silt_pairs *pairs, const char *key, const char *value);
/* Writes `a=1&b=2`, escaped: a query or a form. */
void silt_pairs_write(silt_buffer *out, const silt_pairs *pairs);
/* Escapes all but letters, digits, `-._~` and slashes. */
void silt_url_write_path(silt_buffer *out, const char *path);

typedef struct silt_http_settings {
    int64_t connect_millis;
    int64_t silence_millis;  /* The longest time in which no byte moves. */
    const char *authorities; /* A file of certificates to trust in place of the system's. */
    bool skips_proxy;
} silt_http_settings;

typedef struct silt_http_body {
    silt_bytes bytes;
    FILE *file; /* If set, it holds the `bytes.size` bytes. */
} silt_http_body;

typedef struct silt_http_reply {
    int status;        /* 0 if no whole reply came. */
    const char *fault; /* Then the reason, which is static. */
    bool was_sent;     /* So the server may have acted. */
    bool is_hopeless;  /* Trying again would not help. */
    silt_buffer headers, body;
} silt_http_reply;

/* Replaces `reply`, which starts as zero. Gives SILT_OK whether or not a reply came. */
silt_status silt_http_exchange(const silt_http_settings *settings, const char *method,
                               const char *url, const silt_pairs *headers, silt_http_body body,
                               silt_http_reply *reply, silt_error *err);
/* NULL if the reply has none. */
const char *silt_http_header(const silt_http_reply *reply, const char *name);
void silt_http_reply_release(silt_http_reply *reply);

/* Milliseconds since 1970 from a date such as `Sun, 06 Nov 1994 08:49:37 GMT`, or -1. */
int64_t silt_http_date_millis(const char *text);

/* Guards what remote stores share. It is held only for moments, and fork() waits for it. */
void silt_remote_lock(void);
void silt_remote_unlock(void);
