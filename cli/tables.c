/* What the commands that take a TABLE share. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

silt_session *open_session(const invocation *call, bool truncate_timestamps) {
    silt_session_options options = SILT_SESSION_OPTIONS_INIT;
    options.warehouse = call->warehouse;
    options.truncate_timestamps = truncate_timestamps;
    silt_session *session;
    silt_error error;
    if (silt_session_open(&options, &session, &error) == SILT_OK) return session;
    report_error(&error);
    return NULL;
}

char *table_in_sql(const char *table) {
    struct stat facts;
    bool is_path = strchr(table, '/') || (stat(table, &facts) == 0 && S_ISDIR(facts.st_mode));
    char *quoted = NULL, *name = NULL;
    if (strchr(table, '`') || (!is_path && strchr(table, '.'))) { /* Already as SQL has it. */
        if (!is_path || strncmp(table, "delta.`", strlen("delta.`")) == 0) name = strdup(table);
    }
    if (!name && silt_quote(SILT_QUOTE_NAME, table, strlen(table), &quoted, NULL) == SILT_OK &&
        asprintf(&name, "%s%s", is_path ? "delta." : "", quoted) < 0)
        name = NULL;
    silt_free(quoted);
    if (!name) report_failure("out of memory");
    return name;
}

const char **split_names(const char *list) {
    size_t count = 1, size = strlen(list) + 1;
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++) count++;
    const char **names = (const char **)calloc(1, (count + 1) * sizeof *names + size);
    if (!names) return NULL;
    char *rest = memcpy((void *)(names + count + 1), list, size);
    for (size_t i = 0; i < count; i++) {
        char *name = strsep(&rest, ",");
        names[i] = name += strspn(name, " ");
        for (size_t end = strlen(name); end > 0 && name[end - 1] == ' ';) name[--end] = '\0';
    }
    return names;
}

bool parse_count(const char *option, const char *text, uint64_t *out) {
    size_t digits = strspn(text, "0123456789");
    *out = strtoull(text, NULL, 10);
    if (digits > 0 && !text[digits] && *out <= INT64_MAX) return true;
    report_usage("--%s takes a whole number, not '%s'", option, text);
    return false;
}
