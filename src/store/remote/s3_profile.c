/* AWS's shared `credentials` and `config` files. */
#include "store/local.h"
#include "store/remote/s3.h"

typedef struct profile {
    const char *name;
    bool is_found;
    silt_remote_options options;
    const char *unsupported; /* A way of signing in that silt lacks. */
} profile;

static char *trim(char *text) {
    size_t size = strlen(text += strspn(text, " \t"));
    while (size > 0 && (unsigned char)text[size - 1] <= ' ') text[--size] = '\0';
    return text;
}

static void take_setting(profile *self, const char *key, const char *value) {
    silt_remote_options *options = &self->options;
    const struct {
        const char *key, **field;
    } known[] = {{"aws_access_key_id", &options->key_id},
                 {"aws_secret_access_key", &options->secret_key},
                 {"aws_session_token", &options->token},
                 {"region", &options->region},
                 {"endpoint_url", &options->endpoint},
                 {"role_arn", &options->role},
                 {"web_identity_token_file", &options->identity_file}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(key, known[i].key) == 0 && *value && !*known[i].field) *known[i].field = value;
    if (silt_starts_with(key, "sso_") || strcmp(key, "credential_process") == 0 ||
        strcmp(key, "source_profile") == 0 || strcmp(key, "credential_source") == 0)
        self->unsupported = key;
}

static void parse(profile *self, char *text) {
    bool is_inside = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        char *mark = strpbrk(line, "]=");
        /* An indented line belongs to a setting for one service. */
        if (!mark || strchr("#; \t", *line)) continue;
        *mark = '\0';
        if (*line == '[') {
            line = trim(line + 1);
            if (silt_starts_with(line, "profile ")) line = trim(line + strlen("profile "));
            self->is_found |= is_inside = strcmp(line, self->name) == 0;
        } else if (is_inside) {
            take_setting(self, trim(line), trim(mark + 1));
        }
    }
}

static silt_status read_file(profile *self, const char *path, const char *usual_name,
                             silt_arena *arena, silt_error *err) {
    const char *home = getenv("HOME");
    if (!path && !home) return SILT_OK;
    if (!path) TRY_ALLOC(path = silt_arena_format(arena, "%s/.aws/%s", home, usual_name));
    SCOPED(silt_store_drop) silt_store *disk = silt_local_store();
    SCOPED(silt_buffer_release) silt_buffer contents = {0};
    silt_error caught;
    silt_status status = silt_store_read_all(disk, path, &contents, &caught);
    if (status != SILT_OK)
        return status == SILT_NOT_FOUND ? SILT_OK : silt_error_forward(&caught, err);
    char *text = silt_buffer_copy(&contents, arena);
    TRY_ALLOC(text);
    parse(self, text);
    return SILT_OK;
}

silt_status silt_aws_read_profile(silt_remote_options *options, silt_arena *arena,
                                  silt_error *err) {
    profile found = {options->profile ? options->profile : "default"};
    TRY(read_file(&found, options->credentials_file, "credentials", arena, err));
    TRY(read_file(&found, options->config_file, "config", arena, err));
    if (!options->region) options->region = found.options.region;
    if (!options->endpoint) options->endpoint = found.options.endpoint;
    if (options->key_id || options->secret_key || options->identity_file ||
        silt_option_is_true(options->skip_signature))
        return SILT_OK;
    if (options->profile && !found.is_found)
        return silt_fail(
            err, SILT_INVALID,
            "there is no AWS profile '%s'; add it to ~/.aws/credentials, or name another",
            found.name);
    /* Going on to the next source would sign in as someone else. */
    if (found.unsupported && (!found.options.key_id || found.options.role))
        return silt_fail(err, SILT_UNSUPPORTED,
                         "the AWS profile '%s' uses %s, which silt does not support; set the "
                         "variables that `aws configure export-credentials --format env` prints",
                         found.name, found.unsupported);
    options->key_id = found.options.key_id;
    options->secret_key = found.options.secret_key;
    options->token = found.options.token;
    options->identity_file = found.options.identity_file;
    if (!options->role) options->role = found.options.role;
    return SILT_OK;
}
