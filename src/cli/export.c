/* flopwatch export */
#include "cli/reading.h"
#include "views/folded.h"
#include "views/phrases.h"

#include <errno.h>
#include <string.h>

static const Usage usage = {
    "RECORDING... --to FORMAT -o FILE",
    "Write a profile for other tools. The format `folded` has a line for each stack:\n"
    "outer;...;inner MICROSECONDS",
    "Examples:\n"
    "  flopwatch export solver.fwp --to folded -o solver.folded\n"
    "  flopwatch export solver.fwp --to folded --time cpu -o - | flamegraph.pl > cpu.svg\n"};

static bool write_export(const Report *report, const char *path, GError **error) {
    FILE *file = !path || strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!file)
        return fail(error, "cannot create %s: %s; choose a writable place with -o", path,
                    g_strerror(errno));
    folded_write(report, file);
    return finish_output(file, file == stdout ? "the export" : path, error);
}

int export_command(char **argv) {
    g_autofree char *format = NULL;
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &format, "folded", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Where to write; - (the default) is standard output", "FILE"},
        {0}};
    g_autoptr(GOptionContext) options = options_new(&usage, entries);
    g_autoptr(GError) error = NULL;
    g_auto(Reading) reading = {0};
    if (!reading_parse(&reading, options, argv, &error)) return complain(error, EXIT_USAGE);
    if (!format) fail(&error, "name a format, as in `--to folded`");
    if (!format || options_choice("--to", format, (const char *[]){"folded", NULL}, &error) < 0)
        return complain(error, EXIT_USAGE);
    if (!reading_load(&reading, &error) || !write_export(&reading.report, output, &error))
        return complain(error, EXIT_ERROR);

    g_auto(Overview) overview = overview_of(reading.report.selection);
    Terminal terminal = terminal_for(stderr);
    print_warnings(&terminal, &overview);
    return 0;
}
