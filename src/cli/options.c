#include "cli/cli.h"

#include <errno.h>
#include <string.h>

int complain(const GError *error, int status) {
    Terminal terminal = terminal_for(stderr);
    terminal_paragraph(&terminal, STYLE_PLAIN, "flopwatch: ", error->message);
    return status;
}

/* GLib would turn its help into ASCII, and "…" into "?". */
static void print_as_it_is(const char *text) {
    fputs(text, stdout);
}

GOptionContext *options_new(const Usage *usage, const GOptionEntry *entries) {
    g_set_print_handler(print_as_it_is);
    GOptionContext *options = g_option_context_new(usage->arguments);
    g_option_context_set_summary(options, usage->summary);
    g_option_context_set_description(options, usage->examples);
    g_option_context_add_main_entries(options, entries, NULL);
    return options;
}

char **options_parse(GOptionContext *options, char **argv, GError **error) {
    g_autofree char *name = g_strconcat("flopwatch ", argv[0], NULL);
    g_set_prgname(name);
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(options, &words, &cause)) {
        fail(error, "%s; see `%s --help`", cause->message, name);
        return NULL;
    }
    return g_strdupv(words + 1 + (g_strcmp0(words[1], "--") == 0));
}

int options_choice(const char *option, const char *value, const char *const *choices,
                   GError **error) {
    for (int i = 0; choices[i]; i++)
        if (!value || strcmp(value, choices[i]) == 0) return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    fail(error, "%s cannot be \"%s\"; choose from %s", option, value, list);
    return -1;
}

bool options_number(const char *option, const char *value, double low, double high, double *number,
                    GError **error) {
    if (!value) return true;
    char *end = NULL;
    *number = g_ascii_strtod(value, &end);
    if (end != value && !*end && *number >= low && *number <= high) return true;
    if (high == G_MAXDOUBLE)
        return fail(error, "%s cannot be \"%s\"; give a number, %g or more", option, value, low);
    return fail(error, "%s cannot be \"%s\"; give a number from %g to %g", option, value, low,
                high);
}

bool finish_output(FILE *file, const char *name, GError **error) {
    bool written = fflush(file) == 0 && !ferror(file);
    if (file != stdout) written &= fclose(file) == 0;
    return written || fail(error, "cannot write %s: %s", name, g_strerror(errno));
}
