/* Which Azure account, and how to prove the right to use it. */
#include "base/system.h"
#include "store/remote/azure.h"
#include "store/remote/digest.h"

#include <strings.h>
#include <time.h>

#define AUTHORITY_HOST "https://login.microsoftonline.com"

static silt_status read_connection_string(silt_remote_options *options, silt_arena *arena,
                                          const char **suffix, silt_error *err) {
    const char *endpoint = NULL;
    const struct {
        const char *key, **field;
    } known[] = {{"AccountName", &options->account},
                 {"AccountKey", &options->secret_key},
                 {"SharedAccessSignature", &options->signature},
                 {"BlobEndpoint", &endpoint},
                 {"EndpointSuffix", suffix}};
    char *text = silt_arena_text(arena, options->connection_string);
    TRY_ALLOC(text);
    for (char *value; (value = strsep(&text, ";"));) {
        const char *key = strsep(&value, "=");
        for (size_t i = 0; value && *value && i < COUNT_OF(known); i++)
            if (strcasecmp(key + strspn(key, " "), known[i].key) == 0) *known[i].field = value;
    }
    if (!options->endpoint) options->endpoint = endpoint;
    return SILT_OK;
}

/* `container@account.dfs.core.windows.net` names its account, whose Blob endpoint serves ADLS too.
 */
static silt_status read_host(silt_remote *remote, const char *host, const char **suffix,
                             silt_error *err) {
    silt_remote_options *options = &remote->options;
    size_t size = strcspn(host, ".");
    if (strchr(host, '@') ||
        !(silt_starts_with(host + size, ".dfs.") || silt_starts_with(host + size, ".blob.")))
        return silt_fail(err, SILT_INVALID,
                         "'%s' is no Azure host; write container@account.dfs.core.windows.net",
                         host);
    /* An endpoint was given for one account, and would hold another's container of that name. */
    if (options->endpoint && options->account &&
        !silt_bytes_is((silt_bytes){host, size}, options->account))
        return silt_fail(err, SILT_INVALID,
                         "the URL is in the account '%.*s', but the storage options are for '%s'; "
                         "make them agree",
                         (int)size, host, options->account);
    *suffix = strchr(host + size + 1, '.') + 1;
    TRY_ALLOC(options->account = silt_arena_copy(&remote->arena, host, size));
    return SILT_OK;
}

static silt_status check_credentials(silt_remote *remote, silt_error *err) {
    silt_remote_options *options = &remote->options;
    if (options->signature) options->signature += options->signature[0] == '?';
    if (options->secret_key) {
        remote->signing_key = silt_base64_decode(options->secret_key, &remote->arena);
        if (!remote->signing_key.data || !options->account)
            return silt_fail(err, SILT_INVALID,
                             "the Azure account key is not base64, or has no account; copy both "
                             "from the portal");
    }
    bool has_principal =
        options->tenant && options->client_id && (options->client_secret || options->identity_file);
    if (options->secret_key || options->signature || options->token || has_principal ||
        silt_option_is_true(options->skip_signature))
        return SILT_OK;
    return silt_fail(err, SILT_INVALID,
                     "there are no credentials for '%s'; set AZURE_STORAGE_ACCOUNT_KEY, "
                     "AZURE_STORAGE_SAS_TOKEN, AZURE_STORAGE_CONNECTION_STRING or "
                     "AZURE_STORAGE_TOKEN, or AZURE_TENANT_ID, AZURE_CLIENT_ID and "
                     "AZURE_CLIENT_SECRET",
                     remote->authority);
}

silt_status silt_azure_configure(silt_remote *remote, const char *scheme, silt_error *err) {
    (void)scheme;
    silt_remote_options *options = &remote->options;
    silt_arena *arena = &remote->arena;
    const char *suffix = "core.windows.net", *container = remote->authority;
    int container_size = (int)strcspn(container, "@");
    if (options->connection_string) TRY(read_connection_string(options, arena, &suffix, err));
    if (container[container_size])
        TRY(read_host(remote, container + container_size + 1, &suffix, err));
    if (!options->endpoint && !options->account)
        return silt_fail(err, SILT_INVALID,
                         "nothing says which account holds the container '%s'; set "
                         "AZURE_STORAGE_ACCOUNT_NAME",
                         container);
    if (!options->endpoint)
        TRY_ALLOC(options->endpoint =
                      silt_arena_format(arena, "https://%s.blob.%s", options->account, suffix));
    TRY(silt_option_endpoint(&options->endpoint, arena, err));
    TRY_ALLOC(remote->base_url = silt_arena_format(arena, "%s/%.*s", options->endpoint,
                                                   container_size, container));
    return check_credentials(remote, err);
}

static silt_status from_principal(silt_remote *remote, const char *location, silt_arena *arena,
                                  silt_credentials *out, silt_error *err) {
    const silt_remote_options *options = &remote->options;
    silt_pairs form = {0};
    silt_pairs_add(&form, "grant_type", "client_credentials");
    silt_pairs_add(&form, "scope", "https://storage.azure.com/.default");
    silt_pairs_add(&form, "client_id", options->client_id);
    silt_pairs_add(&form, "client_secret", options->client_secret);
    if (!options->client_secret) {
        const char *identity;
        TRY(silt_token_file_read(options->identity_file, arena, &identity, err));
        silt_pairs_add(&form, "client_assertion", identity);
        silt_pairs_add(&form, "client_assertion_type",
                       "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    }
    SCOPED(silt_buffer_release) silt_buffer url = {0};
    silt_buffer_format(&url, "%s/",
                       options->token_endpoint ? options->token_endpoint : AUTHORITY_HOST);
    silt_url_write_path(&url, options->tenant);
    silt_buffer_text(&url, "/oauth2/v2.0/token");
    SCOPED(silt_request_release) silt_request request = {NULL, SILT_CREDENTIALS_VERB, location};
    request.url = silt_buffer_copy(&url, arena);
    int64_t asked_millis = silt_now_millis();
    TRY(silt_credentials_post(remote, &form, &request, err));
    const char *token = silt_member_text(request.document, "access_token");
    int64_t seconds = silt_reply_number(silt_member_text(request.document, "expires_in"));
    if (!token || seconds < 0) return silt_request_fail_odd(&request, err);
    out->expires_millis = asked_millis + MIN(seconds, INT32_MAX) * 1000;
    TRY_ALLOC(out->token = silt_arena_text(arena, token));
    return SILT_OK;
}

/* The Shared Key scheme. NULL when memory runs out. */
static const char *sign(const silt_remote *remote, silt_request *request, const char *url,
                        const silt_pairs *headers) {
    static const char *const standard[] = {"content-md5",         "content-type", "date",
                                           "if-modified-since",   "if-match",     "if-none-match",
                                           "if-unmodified-since", "range"};
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_buffer_format(&text, "%s\n\n\n", request->method); /* No encoding, and no language. */
    if (request->body.bytes.size > 0) silt_buffer_integer(&text, (int64_t)request->body.bytes.size);
    for (size_t i = 0; i < COUNT_OF(standard); i++) {
        const char *value =
            silt_properties_get((silt_properties){headers->items, headers->count}, standard[i]);
        silt_buffer_format(&text, "\n%s", value ? value : "");
    }
    for (size_t i = 0; i < headers->count; i++)
        if (silt_starts_with(headers->items[i].key, "x-ms-"))
            silt_buffer_format(&text, "\n%s:%s", headers->items[i].key, headers->items[i].value);
    const char *account = remote->options.account, *path = strchr(strchr(url, ':') + 3, '/');
    silt_buffer_format(&text, "\n/%s%.*s", account, (int)strcspn(path, "?"), path);
    for (size_t i = 0; i < request->query.count; i++)
        silt_buffer_format(&text, "\n%s:%s", request->query.items[i].key,
                           request->query.items[i].value);
    silt_digest digest;
    if (text.failed || !silt_hmac_sha256(remote->signing_key, silt_buffer_bytes(&text), &digest))
        return NULL;
    const char *signature = silt_base64(silt_digest_bytes(&digest), &request->arena);
    return signature ? silt_arena_format(&request->arena, "SharedKey %s:%s", account, signature)
                     : NULL;
}

/* Not strftime, whose names follow the program's locale. */
static const char *date_text(silt_arena *arena) {
    static const char days[][4] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
    static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    struct tm now;
    gmtime_r(&(time_t){silt_now_millis() / 1000}, &now);
    return silt_arena_format(arena, "%s, %02d %s %d %02d:%02d:%02d GMT", days[now.tm_wday],
                             now.tm_mday, months[now.tm_mon], now.tm_year + 1900, now.tm_hour,
                             now.tm_min, now.tm_sec);
}

static bool is_illegal_in_query(unsigned char byte) {
    return byte <= ' ' || byte >= 0x7f || byte == '#' || byte == '+';
}

silt_status silt_azure_authorize(silt_remote *remote, silt_request *request, const char **url,
                                 silt_pairs *headers, silt_error *err) {
    const silt_remote_options *options = &remote->options;
    const char *date = date_text(&request->arena), *authorization;
    TRY_ALLOC(date);
    silt_pairs_add(headers, "x-ms-date", date);
    if (silt_option_is_true(options->skip_signature)) return SILT_OK;
    if (options->secret_key) {
        authorization = sign(remote, request, *url, headers);
    } else if (options->signature) {
        SCOPED(silt_buffer_release) silt_buffer signed_url = {0};
        silt_buffer_format(&signed_url, "%s%c", *url, request->query.count ? '&' : '?');
        silt_percent_encode(&signed_url, silt_bytes_of(options->signature), is_illegal_in_query);
        TRY_ALLOC(*url = silt_buffer_copy(&signed_url, &request->arena));
        return SILT_OK;
    } else {
        silt_credentials credentials = {.token = options->token};
        if (!options->token)
            TRY(silt_credentials_get(remote, from_principal, request, &credentials, err));
        authorization = silt_arena_format(&request->arena, "Bearer %s", credentials.token);
    }
    TRY_ALLOC(authorization);
    silt_pairs_add(headers, "authorization", authorization);
    return SILT_OK;
}
