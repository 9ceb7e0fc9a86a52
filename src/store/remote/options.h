/* Storage options, under the names that the `deltalake` package gives them. */
#pragma once

#include "base/text.h"

typedef enum silt_service { SILT_ANY_SERVICE, SILT_S3, SILT_AZURE, SILT_HDFS } silt_service;

/* NULL where neither the caller nor the environment gives a value. */
typedef struct silt_remote_options {
    const char *endpoint, *skip_signature, *timeout, *connect_timeout, *max_retries, *authorities;
    const char *token_endpoint; /* Where an identity is exchanged for credentials. */
    const char *key_id, *secret_key, *token, *identity_file;

    /* S3 */
    const char *region, *virtual_hosted, *request_payer, *encryption, *encryption_key, *locking;
    const char *profile, *credentials_file, *config_file, *role, *role_session;
    const char *container_path, *container_url, *container_token, *container_token_file;
    const char *metadata_endpoint, *metadata_disabled;

    /* Azure */
    const char *account, *connection_string, *signature, *tenant, *client_id, *client_secret;

    /* HDFS */
    const char *user;
} silt_remote_options;

/* Refuses a key that no service knows, since a misspelt endpoint would send data elsewhere. If the
 * caller gives any credential, none comes from the environment. */
silt_status silt_remote_options_read(silt_service service, silt_storage_options given,
                                     silt_arena *arena, silt_remote_options *out, silt_error *err);
bool silt_remote_options_equal(const silt_remote_options *a, const silt_remote_options *b);

bool silt_option_is_true(const char *value);
/* From text such as `30s`, `500ms` or `2m`. NULL leaves `*millis` as it is. */
silt_status silt_option_duration(const char *name, const char *value, int64_t *millis,
                                 silt_error *err);
/* Checks an http or https URL that has no user or query, and takes the slashes off its end. */
silt_status silt_option_endpoint(const char **url, silt_arena *arena, silt_error *err);
