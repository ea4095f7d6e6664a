/* The user's last measurement of each kind of machine. The nodes of a cluster share a home folder,
   so like nodes share one measurement and unlike ones keep theirs apart. */
#include "machine/probe.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILE_BYTES = 1 << 20 };

char *machine_saved_path(void) {
    g_autofree char *cpu = probe_cpu_name();
    g_autoptr(GString) name = g_string_new("machine-");
    for (const char *at = cpu; *at; at++) {
        if (g_ascii_isalnum(*at))
            g_string_append_c(name, g_ascii_tolower(*at));
        else if (name->str[name->len - 1] != '-')
            g_string_append_c(name, '-');
    }
    /* What the kernel keeps for itself varies, so the memory is rounded to a power of two. */
    const double gib = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / (1 << 30);
    g_string_append_printf(name, "%ldcpus-%.0fgib.json", sysconf(_SC_NPROCESSORS_CONF),
                           exp2(ceil(log2(gib))));
    return g_build_filename(g_get_user_cache_dir(), "flopwatch", name->str, NULL);
}

bool machine_save(const MachineFacts *machine, GError **error) {
    g_autofree char *path = machine_saved_path();
    g_autofree char *folder = g_path_get_dirname(path);
    json_auto_t *object = machine_to_json(machine);
    g_autofree char *text =
        json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(MACHINE_JSON_DIGITS));
    g_autoptr(GError) cause = NULL;
    if (g_mkdir_with_parents(folder, 0700) == 0 && g_file_set_contents(path, text, -1, &cause))
        return true;
    return fail(error, "cannot save the result in %s: %s; set XDG_CACHE_HOME to a writable folder",
                folder, cause ? cause->message : g_strerror(errno));
}

bool machine_load(const char *path, MachineFacts *machine, GError **error) {
    struct stat file;
    if (stat(path, &file) != 0)
        return fail(error, "cannot read %s: %s; `flopwatch machine --json` writes such a file",
                    path, g_strerror(errno));
    if (!S_ISREG(file.st_mode) || file.st_size > MOST_FILE_BYTES)
        return fail(
            error, "%s is not a file of at most 1 MiB, as `flopwatch machine --json` writes", path);
    json_error_t cause;
    json_auto_t *object = json_load_file(path, 0, &cause);
    if (!object)
        return fail(error, "cannot read %s: %s; `flopwatch machine` measures the machine again",
                    path, cause.text);
    if (machine_from_json(object, machine, error)) return true;
    g_prefix_error(error, "%s: ", path);
    return false;
}

bool machine_load_saved(MachineFacts *machine, GError **error) {
    g_autofree char *path = machine_saved_path();
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return fail(error, "this machine has not been measured; run `flopwatch machine` once, "
                           "while it is idle");
    return machine_load(path, machine, error);
}
