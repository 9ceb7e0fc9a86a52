/* The help text, the manual page and the completion scripts, all from the commands' own tables. */
#include "cli.h"

#include <string.h>

#define EACH_COMMAND(each) for (const command *const *each = commands; *(each); (each)++)
#define EACH_OPTION(option, options)                                                               \
    for (const option_spec *option = options;                                                      \
         (option) < (options) + MAX_COMMAND_OPTIONS && (option)->name; (option)++)

static const char *const ABOUT = "silt creates, converts, changes and reads Delta Lake tables.";
static const char *const DETAILS =
    "Without a command, silt is a SQL shell. A TABLE is a path or URL if it has a / or names a\n"
    "folder, else a name in the catalog. Exit status: 0 done, 1 failed, 2 wrong usage.";

static void print_options(const option_spec *options) {
    enum { HELP_COLUMN = 27 };
    EACH_OPTION(option, options) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("  ");
        width += printf("--%s%s%s", option->name, option->value ? " " : "",
                        option->value ? option->value : "");
        if (width >= HELP_COLUMN - 1) width = printf("\n") - 1;
        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
}

exit_status print_help(const command *only) {
    if (!only) printf("%s\n\n", ABOUT);
    EACH_COMMAND(each) {
        if (only && *each != only) continue;
        printf("Usage: silt %s %s\n%s\n", (*each)->name, (*each)->usage, (*each)->summary);
        print_options((*each)->options);
        printf("Examples:\n%s\n", (*each)->examples);
    }
    puts("Options of every command, anywhere on the line:");
    print_options(shared_options);
    printf("\n%s\n", DETAILS);
    return finish_output();
}

static void print_roff(const char *text) {
    for (; *text; text++)
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '`')
            fputs("\\(ga", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            putchar(*text);
}

static void print_roff_options(const option_spec *options) {
    EACH_OPTION(option, options) {
        fputs(".TP\n\\fB", stdout);
        if (option->letter) printf("\\-%c, ", option->letter);
        print_roff("--");
        print_roff(option->name);
        fputs("\\fR ", stdout);
        print_roff(option->value ? option->value : "");
        fputs("\n\\&", stdout);
        print_roff(option->help);
        putchar('\n');
    }
}

static void print_manual(void) {
    printf(
        ".TH SILT 1 \"\" \"silt %s\"\n.SH NAME\nsilt \\- Delta Lake tables from the command line\n"
        ".SH DESCRIPTION\n%s\n%s\n.SH COMMANDS\n",
        silt_version(), ABOUT, DETAILS);
    EACH_COMMAND(each) {
        printf(".SS silt %s\n\\fBsilt %s\\fR ", (*each)->name, (*each)->name);
        print_roff((*each)->usage);
        printf("\n.PP\n%s\n", (*each)->summary);
        print_roff_options((*each)->options);
        puts(".PP\n.nf");
        print_roff((*each)->examples);
        puts(".fi");
    }
    puts(".SH OPTIONS");
    print_roff_options(shared_options);
    puts(".SH ENVIRONMENT\n.TP\n.B SILT_HISTORY\nThe shell's history file, in place of "
         "~/.silt_history; empty keeps none.\n"
         ".TP\n.B NO_COLOR\nTurns colours off.");
}

/* The words that an option takes, with spaces between. */
static void print_choices(const option_spec *option) {
    for (const char *next = option->value; *next; next++) putchar(*next == '|' ? ' ' : *next);
}

static bool has_choices(const option_spec *option) {
    return option->value && strchr(option->value, '|');
}

static void print_bash_choices(const option_spec *options) {
    EACH_OPTION(option, options) {
        if (!has_choices(option)) continue;
        printf("    --%s) words='", option->name);
        print_choices(option);
        puts("' ;;");
    }
}

static void print_bash(void) {
    puts("_silt() {\n  local current=${COMP_WORDS[COMP_CWORD]} words=\n  case "
         "${COMP_WORDS[1]},$current in");
    EACH_COMMAND(each) {
        printf("    %s,-*) words='", (*each)->name);
        EACH_OPTION(option, (*each)->options) printf("--%s ", option->name);
        puts("' ;;");
    }
    fputs("  esac\n  [[ $current == -* ]] && words+='", stdout);
    EACH_OPTION(option, shared_options) printf("--%s ", option->name);
    fputs("'\n  [[ $COMP_CWORD == 1 && $current != -* ]] && words='", stdout);
    EACH_COMMAND(each) printf("%s ", (*each)->name);
    puts("'\n  case ${COMP_WORDS[COMP_CWORD-1]} in");
    EACH_COMMAND(each) print_bash_choices((*each)->options);
    print_bash_choices(shared_options);
    puts("  esac\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n"
         "complete -o default -F _silt silt");
}

static void print_zsh_text(const char *text) {
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf(strchr("[]:", *text) ? "\\%c" : "%c", *text);
}

static void print_zsh_options(const option_spec *options) {
    EACH_OPTION(option, options) {
        printf(" \\\n      '--%s[", option->name);
        print_zsh_text(option->help);
        fputs(!option->value ? "]" : has_choices(option) ? "]:value:(" : "]:value:_files", stdout);
        if (has_choices(option)) print_choices(option);
        fputs(has_choices(option) ? ")'" : "'", stdout);
    }
}

static void print_zsh(void) {
    puts("#compdef silt\ncase $CURRENT,$words[2] in");
    fputs("  2,*) _values command", stdout);
    EACH_COMMAND(each) {
        printf(" '%s[", (*each)->name);
        print_zsh_text((*each)->summary);
        fputs("]'", stdout);
    }
    puts(" ;;");
    EACH_COMMAND(each) {
        printf("  *,%s) _arguments '*:file:_files'", (*each)->name);
        print_zsh_options((*each)->options);
        print_zsh_options(shared_options);
        puts(" ;;");
    }
    puts("esac");
}

static exit_status run_generate(const invocation *call) {
    const char *what = call->operand_count == 1 ? call->operands[0] : "";
    if (strcmp(what, "man") == 0)
        print_manual();
    else if (strcmp(what, "bash") == 0)
        print_bash();
    else if (strcmp(what, "zsh") == 0)
        print_zsh();
    else
        return report_usage("generate takes man, bash or zsh");
    return finish_output();
}

const command generate_command = {
    .name = "generate",
    .usage = "man|bash|zsh",
    .summary = "Print the manual page, or completions for a shell.",
    .examples = "  silt generate bash > silt.bash\n",
    .run = run_generate,
};
