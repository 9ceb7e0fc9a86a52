/* The interactive shell: reads statements with line editing, and runs each at its semicolon. */
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { HISTORY_SIZE = 1000 };

typedef struct shell {
    silt_session *session;
    char *statement; /* The lines so far; NULL before the first. */
} shell;

static shell *shell_of(EditLine *editor) {
    void *data = NULL;
    el_get(editor, EL_CLIENTDATA, &data);
    return data;
}

static const char *prompt(EditLine *editor) {
    return shell_of(editor)->statement ? "  ... " : "silt> ";
}

static unsigned char on_tab(EditLine *editor, int key) {
    (void)key;
    const shell *self = shell_of(editor);
    const LineInfo *line = el_line(editor);
    char *text;
    size_t before = self->statement ? strlen(self->statement) : 0;
    if (asprintf(&text, "%s%.*s", before ? self->statement : "",
                 (int)(line->lastchar - line->buffer), line->buffer) < 0)
        return CC_ERROR;
    completion found =
        complete(self->session, text, before + (size_t)(line->cursor - line->buffer));
    if (found.text) {
        el_deletestr(editor, (int)found.replaced);
        el_insertstr(editor, found.text);
    }
    free(found.text);
    free(text);
    return found.has_listed ? CC_REDISPLAY : found.text ? CC_REFRESH : CC_ERROR;
}

/* From malloc; NULL if history is not to be kept. */
static char *history_path(void) {
    const char *chosen = getenv("SILT_HISTORY"), *home = getenv("HOME");
    char *path = NULL;
    if (chosen) return *chosen ? strdup(chosen) : NULL;
    return home && asprintf(&path, "%s/.silt_history", home) >= 0 ? path : NULL;
}

static bool is_word(const char *line, const char *word) {
    line += strspn(line, " \t.\\");
    size_t size = strlen(word);
    return strncasecmp(line, word, size) == 0 && !line[size + strspn(line + size, " \t\r\n;")];
}

static void print_shell_help(void) {
    puts("End a statement with ; to run it. Tab completes keywords, tables and columns.\n"
         "Ctrl-C cancels a statement, and Ctrl-D or `quit` leaves. To look around:\n"
         "  SHOW TABLES;\n"
         "  DESCRIBE name;\n"
         "  SELECT * FROM delta.`path` LIMIT 10;      also parquet., csv. and json.");
}

static void run_entry(shell *self, History *past, const char *path, row_format format) {
    char *statement = self->statement;
    self->statement = NULL;
    size_t size = strlen(statement);
    while (size > 0 && strchr(" \t\r\n", statement[size - 1])) statement[--size] = '\0';
    HistEvent event;
    if (size > 0) {
        history(past, &event, H_ENTER, statement);
        if (path) history(past, &event, H_SAVE, path);
        catch_interrupt();
        run_statements(self->session, statement, format, RUN_TIMED);
    }
    free(statement);
}

static void converse(shell *self, EditLine *editor, History *past, const char *path,
                     row_format format) {
    for (;;) {
        int count;
        catch_interrupt_at_prompt();
        const char *line = el_gets(editor, &count);
        if (!line && was_interrupted()) {
            puts("");
            free(self->statement);
            self->statement = NULL;
            continue;
        }
        if (!line) puts("");
        if (!line || (!self->statement &&
                      (is_word(line, "quit") || is_word(line, "exit") || is_word(line, "q"))))
            return;
        if (!self->statement && is_word(line, "help")) {
            print_shell_help();
            continue;
        }
        char *longer;
        if (asprintf(&longer, "%s%s", self->statement ? self->statement : "", line) < 0) return;
        free(self->statement);
        self->statement = longer;
        if (silt_script_is_complete(longer)) run_entry(self, past, path, format);
    }
}

exit_status run_shell(silt_session *session, row_format format) {
    setlocale(LC_CTYPE, ""); /* The editor reads characters by it. */
    EditLine *editor = el_init("silt", stdin, stdout, stderr);
    History *past = history_init();
    char *path = history_path();
    shell self = {session};
    bool is_ready = editor && past;
    if (is_ready) {
        HistEvent event;
        history(past, &event, H_SETSIZE, HISTORY_SIZE);
        history(past, &event, H_SETUNIQUE, 1);
        if (path) history(past, &event, H_LOAD, path);
        el_set(editor, EL_CLIENTDATA, &self);
        el_set(editor, EL_EDITOR, "emacs");
        el_set(editor, EL_PROMPT, prompt);
        el_set(editor, EL_SIGNAL, 1);
        el_set(editor, EL_HIST, history, past);
        el_set(editor, EL_ADDFN, "complete", "Complete a word", on_tab);
        el_set(editor, EL_BIND, "^I", "complete", NULL);
        el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
        el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
        el_source(editor, NULL);
        printf("silt %s. End statements with ; and type `help` for more.\n", silt_version());
        converse(&self, editor, past, path, format);
    }
    free(self.statement);
    free(path);
    if (past) history_end(past);
    if (editor) el_end(editor);
    return is_ready ? EXIT_DONE : report_failure("out of memory");
}
