#include "tune/command.h"

#include "tune/child.h"
#include "tune/region_time.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Subject subject;
    char **words, **environment;
    char *place, *region;
    char *folder; /* where the command's libflopwatch writes; NULL without a region */
} Command;

bool command_has_place_for(char *const *words, const char *name) {
    g_autofree char *place = g_strdup_printf("{%s}", name);
    for (; *words; words++)
        if (strstr(*words, place)) return true;
    return false;
}

static char **words_with(const Command *command, int64_t value) {
    g_autofree char *number = g_strdup_printf("%" PRId64, value);
    char **words = g_new0(char *, g_strv_length(command->words) + 1);
    for (size_t i = 0; command->words[i]; i++)
        words[i] = replace_all(command->words[i], command->place, number);
    return words;
}

static void empty_folder(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
}

static Run time_command(Subject *subject, int64_t value, double limit_s) {
    const Command *command = (Command *)subject;
    g_auto(GStrv) words = words_with(command, value);
    Run run = child_run(words, command->environment, limit_s);
    /* Each value may have a program of its own. */
    if (run.end == RUN_UNFIT && strstr(command->words[0], command->place)) run.end = RUN_FAILED;
    if (!command->folder) return run;
    if (run.end == RUN_TIMED) run = region_time(command->folder, command->region);
    empty_folder(command->folder);
    return run;
}

static void free_command(Subject *subject) {
    Command *command = (Command *)subject;
    if (command->folder) rmdir(command->folder);
    g_strfreev(command->words);
    g_strfreev(command->environment);
    g_free(command->place);
    g_free(command->region);
    g_free(command->folder);
    g_free(command);
}

static char **environment_for(const char *folder) {
    char **environment = g_get_environ();
    if (!folder) return environment;
    g_autofree char *base = g_build_filename(folder, "run", NULL);
    environment = g_environ_setenv(environment, "FLOPWATCH_OUTPUT", base, true);
    environment = g_environ_setenv(environment, "FLOPWATCH_FORMAT", "flopwatch", true);
    return g_environ_setenv(environment, "FLOPWATCH_MODE", "accumulate", true);
}

Subject *command_subject_new(char *const *words, const char *name, const char *region,
                             GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autofree char *made = region ? g_dir_make_tmp("flopwatch-tune-XXXXXX", &cause) : NULL;
    if (cause) {
        fail(error, "%s; set TMPDIR to a writable folder", cause->message);
        return NULL;
    }
    char *folder = made ? absolute_path(made, NULL) : NULL;
    Command *command = g_new(Command, 1);
    *command = (Command){.subject = {time_command, real_now_s, free_command},
                         .words = g_strdupv((char **)words),
                         .environment = environment_for(folder),
                         .place = g_strdup_printf("{%s}", name),
                         .region = g_strdup(region),
                         .folder = folder};
    return &command->subject;
}
