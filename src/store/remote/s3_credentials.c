/* Keys if there are any; else those of a web identity, the container's role or the instance's. */
#include "base/datetime.h"
#include "store/remote/s3.h"

#define CONTAINER_HOST "169.254.170.2"
#define INSTANCE_METADATA "http://169.254.169.254"

#define NEARBY(verb_of_http, for_location)                                                         \
    { verb_of_http, SILT_CREDENTIALS_VERB, for_location, .is_nearby = true }

static silt_status take_credentials(silt_request *request, const silt_json *fields,
                                    const char *token_name, silt_arena *arena,
                                    silt_credentials *out, silt_error *err) {
    *out = (silt_credentials){silt_member_text(fields, "AccessKeyId"),
                              silt_member_text(fields, "SecretAccessKey"),
                              silt_member_text(fields, token_name)};
    const char *expiry = silt_member_text(fields, "Expiration");
    int64_t micros;
    if (!out->key_id || !out->secret_key || !expiry ||
        !silt_timestamp_parse(silt_bytes_of(expiry), NULL, &micros))
        return silt_request_fail_odd(request, err);
    out->expires_millis = micros / 1000;
    silt_arena_adopt(arena, &request->arena);
    return SILT_OK;
}

static silt_status from_web_identity(silt_remote *remote, const char *location, silt_arena *arena,
                                     silt_credentials *out, silt_error *err) {
    const silt_remote_options *options = &remote->options;
    const char *identity;
    TRY(silt_token_file_read(options->identity_file, arena, &identity, err));
    silt_pairs form = {0};
    silt_pairs_add(&form, "Action", "AssumeRoleWithWebIdentity");
    silt_pairs_add(&form, "Version", "2011-06-15");
    silt_pairs_add(&form, "RoleArn", options->role);
    silt_pairs_add(&form, "RoleSessionName",
                   options->role_session ? options->role_session : "silt");
    silt_pairs_add(&form, "WebIdentityToken", identity);
    SCOPED(silt_request_release) silt_request request = {NULL, SILT_CREDENTIALS_VERB, location};
    request.url = options->token_endpoint
                      ? options->token_endpoint
                      : silt_arena_format(arena, "https://sts.%s.%s", options->region,
                                          silt_aws_domain(options->region));
    TRY(silt_credentials_post(remote, &form, &request, err));
    const silt_json *result = silt_json_get(request.document, "AssumeRoleWithWebIdentityResult");
    return take_credentials(&request, silt_json_get(result, "Credentials"), "SessionToken", arena,
                            out, err);
}

static silt_status from_container(silt_remote *remote, const char *location, silt_arena *arena,
                                  silt_credentials *out, silt_error *err) {
    const silt_remote_options *options = &remote->options;
    SCOPED(silt_request_release) silt_request request = NEARBY("GET", location);
    request.url = options->container_url;
    request.wants_document = true;
    const char *token = options->container_token;
    if (options->container_token_file)
        TRY(silt_token_file_read(options->container_token_file, arena, &token, err));
    silt_pairs_add(&request.headers, "authorization", token);
    TRY(silt_request_send(remote, &request, err));
    return take_credentials(&request, request.document, "Token", arena, out, err);
}

static silt_status ask_instance(silt_remote *remote, silt_request *request, const char *path,
                                const char *role, silt_error *err) {
    const char *endpoint = remote->options.metadata_endpoint;
    SCOPED(silt_buffer_release) silt_buffer url = {0};
    silt_buffer_format(&url, "%s/latest/%s", endpoint ? endpoint : INSTANCE_METADATA, path);
    silt_url_write_path(&url, role);
    TRY_ALLOC(request->url = silt_buffer_copy(&url, &request->arena));
    silt_status status = silt_request_send(remote, request, err);
    if (status != SILT_OK)
        silt_error_suffix(err, "; if this is no EC2 instance with a role, set AWS_ACCESS_KEY_ID "
                               "and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE");
    return status;
}

static silt_status from_instance(silt_remote *remote, const char *location, silt_arena *arena,
                                 silt_credentials *out, silt_error *err) {
    static const char roles[] = "meta-data/iam/security-credentials/";
    SCOPED(silt_request_release) silt_request session = NEARBY("PUT", location);
    silt_pairs_add(&session.headers, "x-aws-ec2-metadata-token-ttl-seconds", "600");
    TRY(ask_instance(remote, &session, "api/token", "", err));

    SCOPED(silt_request_release) silt_request request = NEARBY("GET", location);
    silt_pairs_add(&request.headers, "x-aws-ec2-metadata-token",
                   silt_buffer_string(&session.reply.body));
    TRY(ask_instance(remote, &request, roles, "", err));
    const char *names = silt_buffer_string(&request.reply.body);
    const char *role = silt_arena_copy(arena, names, strcspn(names, "\r\n"));
    TRY_ALLOC(role);
    request.wants_document = true;
    TRY(ask_instance(remote, &request, roles, role, err));
    return take_credentials(&request, request.document, "Token", arena, out, err);
}

silt_status silt_aws_credentials(silt_remote *remote, silt_request *request, silt_credentials *out,
                                 silt_error *err) {
    const silt_remote_options *options = &remote->options;
    *out = (silt_credentials){options->key_id, options->secret_key, options->token};
    if (options->key_id) return SILT_OK;
    silt_credentials_source source = options->identity_file ? from_web_identity : from_instance;
    if (!options->identity_file && options->container_url) source = from_container;
    return silt_credentials_get(remote, source, request, out, err);
}

/* The container's token crosses no network in the clear. */
static bool is_safe_for_token(const char *url) {
    static const char *const hosts[] = {"localhost",    "127.0.0.1",      "[::1]",
                                        CONTAINER_HOST, "169.254.170.23", "[fd00:ec2::23]"};
    if (silt_starts_with(url, "https://")) return true;
    if (!silt_starts_with(url, "http://")) return false;
    const char *host = url + strlen("http://");
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        if (!silt_starts_with(host, hosts[i])) continue;
        const char *rest = host + strlen(hosts[i]);
        if (*rest == ':') rest += 1 + strspn(rest + 1, "0123456789");
        if (*rest == '/' || !*rest) return true;
    }
    return false;
}

silt_status silt_aws_choose_credentials(silt_remote *remote, silt_error *err) {
    silt_remote_options *options = &remote->options;
    TRY(silt_aws_read_profile(options, &remote->arena, err));
    if (silt_option_is_true(options->skip_signature)) return SILT_OK;
    if (!options->key_id != !options->secret_key)
        return silt_fail(
            err, SILT_INVALID,
            "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set; set both");
    if (!options->role != !options->identity_file)
        return silt_fail(
            err, SILT_INVALID,
            "only one of AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE is set, and silt "
            "assumes a role only with a web identity; set both or neither");
    if (options->key_id || options->role) return SILT_OK;
    if (options->container_path)
        TRY_ALLOC(options->container_url = silt_arena_format(
                      &remote->arena, "http://" CONTAINER_HOST "%s", options->container_path));
    if (options->container_url && !is_safe_for_token(options->container_url))
        return silt_fail(err, SILT_INVALID,
                         "the container's credentials URL is on another host; give an https one");
    if (!options->container_url && silt_option_is_true(options->metadata_disabled))
        return silt_fail(
            err, SILT_INVALID,
            "there are no credentials for the bucket '%s'; set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or AWS_SKIP_SIGNATURE if it is public",
            remote->authority);
    return silt_option_endpoint(&options->metadata_endpoint, &remote->arena, err);
}
