/* Completes the word at the cursor from keywords, the catalog's tables, and the columns of the
 * tables that the statement names. */
#include "cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_MATCHES = 200, MOST_TABLES_ASKED = 20 };

static const char *const keywords[] = {
    "ALTER",       "ANALYZE",     "AND",        "APPLY",    "BETWEEN", "BIGINT",        "BOOLEAN",
    "CASE",        "CAST",        "CHECK",      "CLONE",    "CLUSTER", "COLUMN",        "COLUMNS",
    "COMMENT",     "COMPUTE",     "CONSTRAINT", "CONVERT",  "CREATE",  "DATABASE",      "DATABASES",
    "DATE",        "DECIMAL",     "DEFAULT",    "DELETE",   "DELTA",   "DESCRIBE",      "DETAIL",
    "DISTINCT",    "DOUBLE",      "DROP",       "ELSE",     "EXISTS",  "EXPLAIN",       "EXTENDED",
    "FROM",        "FSCK",        "FULL",       "GENERATE", "GROUP",   "HAVING",        "HISTORY",
    "HOURS",       "INSERT",      "INTO",       "LIKE",     "LIMIT",   "LITE",          "LOCATION",
    "MATCHED",     "MERGE",       "NOT",        "NULL",     "OFFSET",  "OPTIMIZE",      "ORDER",
    "OVERWRITE",   "PARTITIONED", "PARTITIONS", "PURGE",    "RENAME",  "REORG",         "REPAIR",
    "REPARTITION", "REPLACE",     "RESTORE",    "RETAIN",   "SELECT",  "SET",           "SHALLOW",
    "SHOW",        "STATISTICS",  "STRING",     "TABLE",    "TABLES",  "TBLPROPERTIES", "THEN",
    "TIMESTAMP",   "TRUNCATE",    "UNION",      "UPDATE",   "USING",   "VACUUM",        "VALUES",
    "VERSION",     "WHEN",        "WHERE",      "WITH",     "ZORDER"};

typedef struct matching {
    silt_session *session;
    const char *statement, *word;
    size_t word_size;
    char *matches[MOST_MATCHES];
    size_t match_count, tables_asked;
} matching;

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

/* A name that is no plain word goes in backticks. One with control characters is not offered, as it
 * would reach the terminal raw. */
static void offer(matching *at, const char *name) {
    if (strncasecmp(name, at->word, at->word_size) != 0 || at->match_count == MOST_MATCHES) return;
    bool is_plain = true;
    for (const char *byte = name; *byte; byte++) is_plain &= is_word_byte(*byte) && !(*byte & 0x80);
    char *match = is_plain ? strdup(name) : NULL;
    if (!is_plain && !needs_escapes(name))
        silt_quote(SILT_QUOTE_NAME, name, strlen(name), &match, NULL);
    for (size_t i = 0; match && i < at->match_count; i++)
        if (strcmp(at->matches[i], match) == 0) {
            free(match);
            return;
        }
    if (match) at->matches[at->match_count++] = match;
}

/* Visits the strings in one column of a statement's result. A failure only costs suggestions. */
static void for_each_name(matching *at, const char *statement, int column,
                          void (*visit)(matching *, const char *)) {
    struct ArrowArrayStream rows;
    if (silt_session_run(at->session, statement, NULL, &rows, NULL, NULL) != SILT_OK) return;
    for (struct ArrowArray batch; rows.get_next(&rows, &batch) == 0 && batch.release;
         batch.release(&batch))
        for (int64_t row = 0; row < batch.length; row++) {
            const char *text;
            size_t size = cell_text(batch.children[column], row, &text);
            char *name = strndup(text, size);
            if (name) visit(at, name);
            free(name);
        }
    rows.release(&rows);
}

static void offer_columns(matching *at, const char *table, size_t size) {
    char *statement;
    if (at->tables_asked++ >= MOST_TABLES_ASKED ||
        asprintf(&statement, "SHOW COLUMNS IN %.*s", (int)size, table) < 0)
        return;
    for_each_name(at, statement, 0, offer);
    free(statement);
}

static void offer_table(matching *at, const char *name) {
    offer(at, name);
    size_t size = strlen(name);
    for (const char *found = at->statement; (found = strcasestr(found, name)); found++)
        if ((found == at->statement || !is_word_byte(found[-1])) && !is_word_byte(found[size])) {
            offer_columns(at, name, size);
            return;
        }
}

static void offer_columns_of_paths(matching *at) {
    static const char opening[] = "delta.`";
    for (const char *path = at->statement; (path = strcasestr(path, opening)); path++) {
        const char *close = strchr(path + strlen(opening), '`');
        if (close) offer_columns(at, path, (size_t)(close + 1 - path));
    }
}

static void list_matches(const matching *at) {
    size_t width = terminal_width(), used = width;
    for (size_t i = 0; i < at->match_count; i++) {
        size_t size = strlen(at->matches[i]), cells = write_escaped(NULL, at->matches[i], size) + 2;
        if (used + cells > width) putchar('\n'), used = 0;
        write_escaped(stdout, at->matches[i], size);
        fputs("  ", stdout);
        used += cells;
    }
    putchar('\n');
}

completion complete(silt_session *session, const char *statement, size_t cursor) {
    matching at = {session, statement, statement + cursor};
    completion result = {0};
    for (; at.word > statement && is_word_byte(at.word[-1]); at.word--, at.word_size++)
        result.replaced += (at.word[-1] & 0xc0) != 0x80;
    for_each_name(&at, "SHOW TABLES", 1, offer_table);
    offer_columns_of_paths(&at);
    for (size_t i = 0; at.word_size > 0 && i < sizeof keywords / sizeof *keywords; i++)
        offer(&at, keywords[i]);

    size_t shared = at.match_count ? strlen(at.matches[0]) : 0;
    for (size_t i = 1; i < at.match_count; i++)
        while (strncasecmp(at.matches[0], at.matches[i], shared) != 0) shared--;
    if (at.match_count == 1 || (shared > at.word_size && at.matches[0][0] != '`')) {
        result.text = strndup(at.matches[0], shared);
    } else if (at.match_count > 1) {
        list_matches(&at);
        result.has_listed = true;
    }
    for (size_t i = 0; i < at.match_count; i++) free(at.matches[i]);
    return result;
}
