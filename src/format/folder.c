#include "format/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ATTEMPTS = 8 };

static char *new_run_id(void) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
    return g_strdup_printf("%s-%04x", stamp, g_random_int() & 0xffff);
}

/* The folder appears whole, with its id, or not at all. Returns 0 or an errno. */
static int create_folder(const char *path, const char *run_id, const char *job) {
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    if (!g_mkdtemp_full(draft, 0777)) return errno;
    g_autofree char *id_path = g_build_filename(draft, RUN_ID_FILE, NULL);
    g_autofree char *id = g_strconcat(run_id, "\n", job, "\n", NULL);
    if (g_file_set_contents_full(id_path, id, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL) &&
        rename(draft, path) == 0)
        return 0;
    const int cause = errno ? errno : EIO;
    g_unlink(id_path);
    g_rmdir(draft);
    return cause;
}

/* Returns the run's id and its job, or NULL if the folder is not a recording. */
static char **read_id(int folder_fd) {
    char text[4096] = {0};
    const int fd = openat(folder_fd, RUN_ID_FILE, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return NULL;
    const ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    char **lines = g_strsplit(text, "\n", 3);
    if (size > 0 && g_strv_length(lines) == 3 && !strchr(lines[0], '/')) return lines;
    g_strfreev(lines);
    return NULL;
}

/* The new name comes from the old run's id. A rank that loses the race to rename therefore finds
   the name taken, and cannot move the new folder by mistake. */
static bool move_aside(Folder *folder, const char *old_id, GError **error) {
    const size_t stem =
        strlen(folder->path) -
        (g_str_has_suffix(folder->path, RECORDING_SUFFIX) ? strlen(RECORDING_SUFFIX) : 0);
    g_autofree char *aside =
        g_strdup_printf("%.*s.%s" RECORDING_SUFFIX, (int)stem, folder->path, old_id);
    if (rename(folder->path, aside) == 0) {
        g_free(folder->moved_to);
        folder->moved_to = g_steal_pointer(&aside);
    } else if (errno != ENOENT && errno != ENOTEMPTY && errno != EEXIST) {
        return fail(error, "cannot move the earlier recording %s to %s: %s; name another with -o",
                    folder->path, aside, g_strerror(errno));
    }
    return true;
}

static bool cannot_write(const Folder *folder, int cause, GError **error) {
    return fail(error, "cannot create %s: %s; choose a writable place with -o", folder->path,
                g_strerror(cause));
}

/* On success `run` is set, unless the caller should try again. */
static bool try_claim(Folder *folder, const char *job, GError **error) {
    g_autofree char *fresh_id = new_run_id();
    const int cause = create_folder(folder->path, fresh_id, job);
    const bool exists = cause == ENOTEMPTY || cause == EEXIST || cause == ENOTDIR;
    if (cause && !exists) return cannot_write(folder, cause, error);

    if (folder->fd >= 0) close(folder->fd);
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0 && errno == ENOENT) return true; /* another rank is moving it */
    g_auto(GStrv) id = read_id(folder->fd);
    if (!id && !g_file_test(folder->path, G_FILE_TEST_EXISTS))
        return cannot_write(folder, cause, error);
    if (!id)
        return fail(error, "%s exists and is not a recording; name another with -o", folder->path);

    if (strcmp(id[1], job) == 0) {
        folder->run = stream_create(folder->fd, folder->run_name);
        if (folder->run) folder->run_id = g_strdup(id[0]);
        if (folder->run) return true;
        if (errno != EEXIST) return cannot_write(folder, errno, error);
    }
    return move_aside(folder, id[0], error);
}

bool folder_claim(Folder *folder, const char *path, const char *job, int rank, GError **error) {
    g_autofree char *own_job =
        job ? g_strdelimit(g_strndup(job, 2048), "\n", ' ') : g_uuid_string_random();
    *folder = (Folder){.path = g_strdup(path), .fd = -1};
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        folder->path[end - 1] = '\0';
    folder->run_name =
        rank < 0 ? g_strdup("run" STREAM_SUFFIX) : g_strdup_printf("run-%d" STREAM_SUFFIX, rank);
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (!try_claim(folder, own_job, error)) return false;
        if (folder->run) return true;
    }
    return fail(error, "cannot move the earlier recording %s aside; name another with -o", path);
}

void folder_abandon(const Folder *folder) {
    unlinkat(folder->fd, folder->run_name, 0);
    g_autoptr(GDir) listing = g_dir_open(folder->path, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));)
        if (strcmp(name, RUN_ID_FILE) != 0) return;
    unlinkat(folder->fd, RUN_ID_FILE, 0);
    g_rmdir(folder->path);
}

void folder_release(Folder *folder) {
    if (folder->fd >= 0) close(folder->fd);
    g_free(folder->path);
    g_free(folder->run_id);
    g_free(folder->moved_to);
    g_free(folder->run_name);
}
