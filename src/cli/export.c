/* flopwatch export */
#include "export/export.h"
#include "cli/reading.h"
#include "views/phrases.h"

#include <inttypes.h>
#include <string.h>

static const Usage usage = {
    "RECORDING... --to FORMAT -o FILE",
    "Write a profile for other tools:\n"
    "  folded       a line for each stack, for flame graphs\n"
    "  neso         regions as NESO-Particles writes them, in FILE.RANK.json\n"
    "  vsipl-accum  totals of regions, as VSIPL++ writes them\n"
    "  vsipl-trace  every region, as VSIPL++ writes them",
    "Examples:\n"
    "  flopwatch export solver.fwp --to folded --time cpu -o - | flamegraph.pl > cpu.svg\n"
    "  flopwatch export push.fwp --to neso -o push\n"};

static const char *const format_names[] = {"folded", "neso", "vsipl-accum", "vsipl-trace", NULL};
enum { FORMAT_NESO = 1 };

typedef enum { NEEDS_NOTHING, NEEDS_TOTALS, NEEDS_TRACE } Need;

static const struct {
    Export *write;
    Need need;
} formats[] = {{folded_export, NEEDS_NOTHING},
               {neso_export, NEEDS_TRACE},
               {vsipl_accum_export, NEEDS_TOTALS},
               {vsipl_trace_export, NEEDS_TRACE}};

static bool write_export(const Reading *reading, const Report *report, int format, const char *path,
                         GError **error) {
    FILE *file = reading_open_output(reading, path, error);
    if (!file) return false;
    const bool is_written = formats[format].write(report, file, error);
    return finish_output(file, file == stdout ? "the export" : path, is_written ? error : NULL) &&
           is_written;
}

/* A name that ends in .json is kept for one rank, and gets the rank before that ending for many. */
static bool write_each_rank(const Reading *reading, const char *base, GError **error) {
    const Selection *whole = reading->report.selection;
    g_autoptr(GPtrArray) ranks = selection_threads_by_rank(whole);
    const bool is_stdout = strcmp(base, "-") == 0;
    const bool has_suffix = g_str_has_suffix(base, ".json");
    if (is_stdout && ranks->len > 1)
        return fail(error,
                    "neso has a file for each rank; give -o BASE, or choose one with --rank");
    for (unsigned i = 0; i < ranks->len; i++) {
        g_autoptr(Selection) one = selection_new(whole->profile, whole->query, ranks->pdata[i]);
        g_autofree char *path =
            is_stdout || (has_suffix && ranks->len == 1)
                ? g_strdup(base)
                : g_strdup_printf("%.*s.%" PRId64 ".json",
                                  (int)(strlen(base) - (has_suffix ? strlen(".json") : 0)), base,
                                  MAX(selection_process(one, 0)->rank, 0));
        if (!write_export(reading, &(Report){.selection = one}, FORMAT_NESO, path, error))
            return false;
    }
    return true;
}

int export_command(char **argv) {
    g_autofree char *typed_format = NULL;
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &typed_format, "One of the formats above", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Where to write; - (the default) is standard output", "FILE"},
        {0}};
    g_autoptr(GOptionContext) options = options_new(&usage, entries);
    g_autoptr(GError) error = NULL;
    g_auto(Reading) reading = {0};
    if (!reading_parse(&reading, options, argv, &error)) return complain(error, EXIT_USAGE);
    if (!typed_format) fail(&error, "name a format, as in `--to folded`");
    const int format = error ? -1 : options_choice("--to", typed_format, format_names, &error);
    if (format < 0) return complain(error, EXIT_USAGE);
    const Need need = formats[format].need;
    const char *path = output ? output : "-";
    if (!reading_load(&reading, &error) ||
        (need && !export_check_regions(reading.report.selection, need == NEEDS_TRACE, &error)) ||
        !(format == FORMAT_NESO ? write_each_rank(&reading, path, &error)
                                : write_export(&reading, &reading.report, format, path, &error)))
        return complain(error, EXIT_ERROR);

    g_auto(Overview) overview = overview_of(reading.report.selection);
    Terminal terminal = terminal_for(stderr);
    if (need) overview_keep_to_regions(&overview);
    print_warnings(&terminal, &overview);
    return 0;
}
