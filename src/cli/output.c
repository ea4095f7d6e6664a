#include "cli/output.h"

#include "format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile open_draft_path;

void output_abandon(void) {
    if (open_draft_path) unlink(open_draft_path);
}

static bool is_one_of(const char *path, char *const *others) {
    struct stat file;
    struct stat other;
    for (; *others && stat(path, &file) == 0; others++)
        if (stat(*others, &other) == 0 && other.st_ino == file.st_ino &&
            other.st_dev == file.st_dev)
            return true;
    return false;
}

static FILE *open_draft(Output *output, const char *path, const struct stat *old) {
    if (old && access(path, W_OK) != 0) return NULL;
    /* A symbolic link stays, and what it points to is replaced. */
    output->target = old ? realpath(path, NULL) : g_strdup(path);
    if (!output->target) return NULL;
    g_autofree char *folder = g_path_get_dirname(output->target);
    output->draft = g_build_filename(folder, ".flopwatch-XXXXXX", NULL);
    const int fd = g_mkstemp_full(output->draft, O_WRONLY | O_CLOEXEC, 0666);
    if (fd >= 0 && old) fchmod(fd, old->st_mode & ACCESSPERMS);
    return fd < 0 ? NULL : fdopen(fd, "w");
}

bool output_open(Output *output, const char *path, char *const *inputs, GError **error) {
    *output = (Output){.file = stdout, .name = "to standard output"};
    if (g_str_equal(path, "-")) return true;
    g_autofree char *folder = g_path_get_dirname(path);
    if (is_one_of(path, inputs) ||
        (g_str_has_suffix(path, STREAM_SUFFIX) && is_one_of(folder, inputs)))
        return fail(error, "%s is being read, and would be lost; choose another name with -o",
                    path);
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    const bool is_stream = exists && (!S_ISREG(old.st_mode) || g_str_has_prefix(path, "/dev/std") ||
                                      g_str_equal(folder, "/dev/fd"));
    output->name = path;
    output->file = is_stream ? fopen(path, "ae") : open_draft(output, path, exists ? &old : NULL);
    open_draft_path = output->file ? output->draft : NULL;
    if (output->file) return true;
    fail(error, "cannot create %s: %s; choose a writable place with -o", path, g_strerror(errno));
    g_free(output->draft);
    g_free(output->target);
    return false;
}

bool output_close(Output *output, bool is_whole, GError **error) {
    is_whole &= finish_output(output->file, output->name, is_whole ? error : NULL);
    if (is_whole && output->draft && rename(output->draft, output->target) != 0)
        is_whole = fail(error, "cannot write %s: %s", output->name, g_strerror(errno));
    if (!is_whole && output->draft) unlink(output->draft);
    open_draft_path = NULL;
    g_free(output->draft);
    g_free(output->target);
    return is_whole;
}
