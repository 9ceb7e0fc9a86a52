#include "store/remote/options.h"

#include <ctype.h>
#include <strings.h>

typedef struct option {
    silt_service service;
    size_t offset;
    /* With a space after each. Those in capitals are environment variables too, the first first. */
    const char *names;
    bool is_credential;
} option;

#define SETTING(service, field, names)                                                             \
    { service, offsetof(silt_remote_options, field), names " ", false }
#define CREDENTIAL(service, field, names)                                                          \
    { service, offsetof(silt_remote_options, field), names " ", true }

static const option OPTIONS[] = {
    SETTING(SILT_S3, authorities, "AWS_CA_BUNDLE"),
    SETTING(SILT_ANY_SERVICE, timeout, "SILT_STORAGE_TIMEOUT timeout"),
    SETTING(SILT_ANY_SERVICE, connect_timeout, "SILT_STORAGE_CONNECT_TIMEOUT connect_timeout"),
    SETTING(SILT_ANY_SERVICE, max_retries, "SILT_STORAGE_MAX_RETRIES max_retries"),
    SETTING(SILT_ANY_SERVICE, authorities, "SSL_CERT_FILE certificate_path"),

    SETTING(SILT_S3, endpoint,
            "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL AWS_ENDPOINT endpoint_url endpoint"),
    SETTING(SILT_S3, region, "AWS_REGION AWS_DEFAULT_REGION region default_region"),
    SETTING(SILT_S3, virtual_hosted,
            "AWS_VIRTUAL_HOSTED_STYLE_REQUEST virtual_hosted_style_request"),
    SETTING(SILT_S3, request_payer, "AWS_REQUEST_PAYER request_payer"),
    SETTING(SILT_S3, encryption, "AWS_SERVER_SIDE_ENCRYPTION server_side_encryption"),
    SETTING(SILT_S3, encryption_key, "AWS_SSE_KMS_KEY_ID sse_kms_key_id"),
    SETTING(SILT_S3, locking, "AWS_S3_LOCKING_PROVIDER"),
    SETTING(SILT_S3, credentials_file, "AWS_SHARED_CREDENTIALS_FILE"),
    SETTING(SILT_S3, config_file, "AWS_CONFIG_FILE"),
    SETTING(SILT_S3, token_endpoint, "AWS_ENDPOINT_URL_STS endpoint_url_sts"),
    SETTING(SILT_S3, role_session, "AWS_ROLE_SESSION_NAME role_session_name"),
    SETTING(SILT_S3, metadata_endpoint,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT AWS_METADATA_ENDPOINT metadata_endpoint"),
    SETTING(SILT_S3, metadata_disabled, "AWS_EC2_METADATA_DISABLED"),
    CREDENTIAL(SILT_S3, skip_signature, "AWS_SKIP_SIGNATURE skip_signature"),
    CREDENTIAL(SILT_S3, key_id, "AWS_ACCESS_KEY_ID access_key_id"),
    CREDENTIAL(SILT_S3, secret_key, "AWS_SECRET_ACCESS_KEY secret_access_key"),
    CREDENTIAL(SILT_S3, token, "AWS_SESSION_TOKEN aws_token session_token token"),
    CREDENTIAL(SILT_S3, profile, "AWS_PROFILE profile"),
    CREDENTIAL(SILT_S3, role, "AWS_ROLE_ARN role_arn"),
    CREDENTIAL(SILT_S3, identity_file, "AWS_WEB_IDENTITY_TOKEN_FILE web_identity_token_file"),
    CREDENTIAL(SILT_S3, container_path, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
    CREDENTIAL(SILT_S3, container_url, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    CREDENTIAL(SILT_S3, container_token, "AWS_CONTAINER_AUTHORIZATION_TOKEN"),
    CREDENTIAL(SILT_S3, container_token_file, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),

    SETTING(SILT_AZURE, endpoint, "AZURE_STORAGE_ENDPOINT AZURE_ENDPOINT endpoint"),
    SETTING(SILT_AZURE, account, "AZURE_STORAGE_ACCOUNT_NAME AZURE_STORAGE_ACCOUNT account_name"),
    SETTING(SILT_AZURE, token_endpoint,
            "AZURE_STORAGE_AUTHORITY_HOST AZURE_AUTHORITY_HOST authority_host"),
    SETTING(SILT_AZURE, tenant,
            "AZURE_STORAGE_TENANT_ID AZURE_TENANT_ID azure_storage_authority_id "
            "azure_authority_id tenant_id authority_id"),
    SETTING(SILT_AZURE, client_id, "AZURE_STORAGE_CLIENT_ID AZURE_CLIENT_ID client_id"),
    CREDENTIAL(SILT_AZURE, skip_signature, "AZURE_SKIP_SIGNATURE skip_signature"),
    CREDENTIAL(SILT_AZURE, connection_string, "AZURE_STORAGE_CONNECTION_STRING connection_string"),
    CREDENTIAL(SILT_AZURE, secret_key,
               "AZURE_STORAGE_ACCOUNT_KEY AZURE_STORAGE_ACCESS_KEY AZURE_STORAGE_MASTER_KEY "
               "AZURE_STORAGE_KEY account_key access_key master_key"),
    CREDENTIAL(SILT_AZURE, signature,
               "AZURE_STORAGE_SAS_KEY AZURE_STORAGE_SAS_TOKEN sas_key sas_token"),
    CREDENTIAL(SILT_AZURE, token, "AZURE_STORAGE_TOKEN bearer_token token"),
    CREDENTIAL(SILT_AZURE, client_secret,
               "AZURE_STORAGE_CLIENT_SECRET AZURE_CLIENT_SECRET client_secret"),
    CREDENTIAL(SILT_AZURE, identity_file, "AZURE_FEDERATED_TOKEN_FILE federated_token_file"),

    SETTING(SILT_HDFS, endpoint, "WEBHDFS_URL"),
    CREDENTIAL(SILT_HDFS, user, "HADOOP_USER_NAME webhdfs_user"),
    CREDENTIAL(SILT_HDFS, token, "WEBHDFS_DELEGATION_TOKEN"),
};

/* `deltalake` needs or tunes these, and they change nothing that silt would do. */
static const char NEEDLESS[] =
    "allow_http aws_allow_http azure_allow_http azure_storage_use_http aws_s3_allow_unsafe_rename "
    "allow_unsafe_rename mount_allow_unsafe_rename conditional_put aws_conditional_put "
    "copy_if_not_exists aws_copy_if_not_exists aws_force_credential_load http1_only user_agent "
    "pool_idle_timeout pool_max_idle_per_host object_store_concurrency_limit retry_timeout ";

static bool has_name(const char *names, const char *key) {
    size_t size = strlen(key);
    for (; *names; names = strchr(names, ' ') + 1)
        if (strcspn(names, " ") == size && strncasecmp(names, key, size) == 0) return true;
    return false;
}

static bool applies(const option *entry, silt_service service) {
    return entry->service == service || entry->service == SILT_ANY_SERVICE;
}

static const char **field_of(const silt_remote_options *options, const option *entry) {
    return (const char **)((const char *)options + entry->offset);
}

static silt_status take(const char **field, const char *value, silt_arena *arena, silt_error *err) {
    if (value && *value) TRY_ALLOC(*field = silt_arena_text(arena, value));
    return SILT_OK;
}

static silt_status read_environment(const option *entry, const char **field, silt_arena *arena,
                                    silt_error *err) {
    for (const char *name = entry->names; isupper((unsigned char)*name) && !*field;
         name = strchr(name, ' ') + 1) {
        const char *variable = silt_arena_copy(arena, name, strcspn(name, " "));
        TRY_ALLOC(variable);
        TRY(take(field, getenv(variable), arena, err));
    }
    return SILT_OK;
}

silt_status silt_remote_options_read(silt_service service, silt_storage_options given,
                                     silt_arena *arena, silt_remote_options *out, silt_error *err) {
    *out = (silt_remote_options){0};
    bool has_credential = false;
    for (; given && given[0]; given += 2) {
        if (!given[1])
            return silt_fail(err, SILT_INVALID,
                             "the last storage option has no value; give keys and values in turn");
        bool is_known = has_name(NEEDLESS, given[0]);
        for (const option *entry = OPTIONS; entry < OPTIONS + COUNT_OF(OPTIONS); entry++) {
            if (!has_name(entry->names, given[0])) continue;
            is_known = true;
            if (!applies(entry, service)) continue;
            TRY(take(field_of(out, entry), given[1], arena, err));
            has_credential |=
                entry->is_credential && given[1][0] && strcasecmp(given[1], "false") != 0;
        }
        if (!is_known)
            return silt_fail(err, SILT_INVALID,
                             "silt has no storage option '%s'; see docs/storage.md for the names",
                             given[0]);
    }
    for (const option *entry = OPTIONS; entry < OPTIONS + COUNT_OF(OPTIONS); entry++)
        if (applies(entry, service) && !(entry->is_credential && has_credential))
            TRY(read_environment(entry, field_of(out, entry), arena, err));
    return SILT_OK;
}

bool silt_remote_options_equal(const silt_remote_options *a, const silt_remote_options *b) {
    for (const option *entry = OPTIONS; entry < OPTIONS + COUNT_OF(OPTIONS); entry++)
        if (!silt_bytes_equal(silt_bytes_of(*field_of(a, entry)),
                              silt_bytes_of(*field_of(b, entry))))
            return false;
    return true;
}

bool silt_option_is_true(const char *value) { return value && has_name("true 1 yes y on ", value); }

silt_status silt_option_duration(const char *name, const char *value, int64_t *millis,
                                 silt_error *err) {
    static const struct {
        const char *names;
        int64_t millis;
    } units[] = {{"ms ", 1}, {" s sec second seconds ", 1000}, {"m min minute minutes ", 60000}};
    if (!value) return SILT_OK;
    char *unit;
    long count = strtol(value, &unit, 10);
    for (size_t i = 0; count > 0 && count <= INT32_MAX && i < COUNT_OF(units); i++) {
        if (!has_name(units[i].names, unit + strspn(unit, " "))) continue;
        *millis = count * units[i].millis;
        return SILT_OK;
    }
    return silt_fail(err, SILT_INVALID, "'%s' is no %s; give a time such as 30s or 500ms", value,
                     name);
}

silt_status silt_option_endpoint(const char **url, silt_arena *arena, silt_error *err) {
    const char *text = *url;
    if (!text) return SILT_OK;
    bool is_valid = silt_starts_with(text, "https://") || silt_starts_with(text, "http://");
    for (const char *at = text; *at; at++) is_valid &= *at > ' ' && !strchr("@?#\\", *at);
    /* It is not shown, as it may hold a password. */
    if (!is_valid || strcspn(strchr(text, ':') + 3, "/") == 0)
        return silt_fail(err, SILT_INVALID,
                         "an endpoint must start with https:// or http://, and have no user or "
                         "query; give one such as https://storage.example.com:9000");
    size_t size = strlen(text);
    while (text[size - 1] == '/') size--;
    TRY_ALLOC(*url = silt_arena_copy(arena, text, size));
    return SILT_OK;
}
