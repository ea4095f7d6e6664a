#include "format/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In a row, that meet the same earlier run. Any number may be lost to runs that start with ours. */
enum { MAX_ATTEMPTS = 8 };

static char *new_run_id(void) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
    return g_strdup_printf("%s-%08x", stamp, g_random_int());
}

static bool write_id(int folder_fd, const char *run_id, const char *job) {
    const int fd = openat(folder_fd, RUN_ID_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0) return false;
    const bool is_written = dprintf(fd, "%s\n%s\n", run_id, job) > 0;
    return close(fd) == 0 && is_written;
}

static bool is_at(int folder_fd, const char *path) {
    struct stat ours;
    struct stat named;
    return path && fstat(folder_fd, &ours) == 0 && stat(path, &named) == 0 &&
           ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

/* The folder appears whole, with its id and our stream, or not at all. From then on it is ours,
   however soon another run moves it. Returns 0 or an errno. */
static int create_folder(Folder *folder, const char *job) {
    g_autofree char *draft = g_strconcat(folder->path, ".XXXXXX", NULL);
    if (!g_mkdtemp_full(draft, 0777)) return errno;
    g_autofree char *run_id = new_run_id();
    const int fd = open(draft, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    StreamWriter *run =
        fd >= 0 && write_id(fd, run_id, job) ? stream_create(fd, folder->run_name) : NULL;
    /* Over NFS, a request that is sent twice may fail although the first took effect. */
    const bool is_renamed = run && rename(draft, folder->path) == 0;
    const int cause = errno ? errno : EIO;
    if (is_renamed || (run && is_at(fd, folder->path))) {
        folder->fd = fd;
        folder->run = run;
        folder->run_id = g_steal_pointer(&run_id);
        return 0;
    }
    if (run) stream_close(run);
    if (fd >= 0) {
        unlinkat(fd, folder->run_name, 0);
        unlinkat(fd, RUN_ID_FILE, 0);
        close(fd);
    }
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

static char *aside_path(const char *path, const char *run_id) {
    const size_t stem =
        strlen(path) - (g_str_has_suffix(path, RECORDING_SUFFIX) ? strlen(RECORDING_SUFFIX) : 0);
    return g_strdup_printf("%.*s.%s" RECORDING_SUFFIX, (int)stem, path, run_id);
}

/* The new name comes from the old run's id. A rank that loses the race to rename therefore finds
   the name taken, and cannot move the new folder by mistake. */
static bool move_aside(Folder *folder, const char *old_id, GError **error) {
    g_autofree char *aside = aside_path(folder->path, old_id);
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

/* On success `run` is set, unless the caller should try again. Sets *met to the id of the run that
   had the folder, if there was one. */
static bool try_claim(Folder *folder, const char *job, char **met, GError **error) {
    if (folder->fd >= 0) close(folder->fd);
    folder->fd = -1;
    const int cause = create_folder(folder, job);
    if (!cause) return true;
    if (cause != ENOTEMPTY && cause != EEXIST && cause != ENOTDIR)
        return cannot_write(folder, cause, error);

    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0 && errno == ENOENT) return true; /* another run is moving it */
    g_auto(GStrv) id = read_id(folder->fd);
    if (!id && !g_file_test(folder->path, G_FILE_TEST_EXISTS))
        return cannot_write(folder, cause, error);
    if (!id)
        return fail(error, "%s exists and is not a recording; name another with -o", folder->path);
    *met = g_strdup(id[0]);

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
    g_autofree char *last_met = NULL;
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        g_autofree char *met = NULL;
        if (!try_claim(folder, own_job, &met, error)) return false;
        if (folder->run) return true;
        if (!met || g_strcmp0(met, last_met) == 0) continue;
        g_free(last_met);
        last_met = g_steal_pointer(&met);
        attempt = 0;
    }
    return fail(error, "cannot move the earlier recording %s aside; name another with -o", path);
}

/* /proc follows any rename on this host, and none on another. */
char *folder_locate(const Folder *folder) {
    if (is_at(folder->fd, folder->path)) return g_strdup(folder->path);
    g_autofree char *aside = aside_path(folder->path, folder->run_id);
    if (is_at(folder->fd, aside)) return g_steal_pointer(&aside);
    char link[32];
    g_snprintf(link, sizeof link, "/proc/self/fd/%d", folder->fd);
    g_autofree char *renamed = g_file_read_link(link, NULL);
    return is_at(folder->fd, renamed) ? g_steal_pointer(&renamed) : NULL;
}

bool folder_has_run(const Folder *folder) {
    return faccessat(folder->fd, folder->run_name, F_OK, 0) == 0;
}

void folder_abandon(const Folder *folder) {
    unlinkat(folder->fd, folder->run_name, 0);
    g_autofree char *path = folder_locate(folder);
    g_autoptr(GDir) listing = path ? g_dir_open(path, 0, NULL) : NULL;
    if (!listing) return;
    for (const char *name = NULL; (name = g_dir_read_name(listing));)
        if (strcmp(name, RUN_ID_FILE) != 0) return;
    unlinkat(folder->fd, RUN_ID_FILE, 0);
    g_rmdir(path);
}

void folder_release(Folder *folder) {
    if (folder->fd >= 0) close(folder->fd);
    g_free(folder->path);
    g_free(folder->run_id);
    g_free(folder->moved_to);
    g_free(folder->run_name);
}
