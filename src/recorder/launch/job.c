#include "recorder/launch/job.h"

#include "base/rank.h"
#include "format/job_id.h"

#include <glib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int job_rank(void) {
    return find_rank(environ).rank;
}

/* MPICH's launcher names no job. But a rank is connected to a proxy of the launcher's, and on every
   host that proxy's arguments give the launcher's one address. */
static void append_launcher(GString *identity) {
    const char *fd = g_getenv("PMI_FD");
    struct ucred proxy = {.pid = getppid()};
    socklen_t size = sizeof proxy;
    if (fd) getsockopt((int)take_number(&fd), SOL_SOCKET, SO_PEERCRED, &proxy, &size);
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", proxy.pid);
    g_autofree char *words = NULL;
    gsize length = 0;
    g_file_get_contents(path, &words, &length, NULL);
    for (gsize at = 0, next = 0; at < length; at = next) {
        next = at + strlen(words + at) + 1;
        if (next >= length || strcmp(words + at, "--control-port") != 0) continue;
        g_string_append(identity, words + next);
        return;
    }
    /* Any other launcher is at least the parent of all its ranks on one host. */
    if (identity->len == 0) g_string_printf(identity, "%s:%d", g_get_host_name(), proxy.pid);
}

char *job_identity(void) {
    if (job_rank() < 0) return NULL;
    GString *identity = g_string_new(job_id_from_environment().text);
    append_launcher(identity);
    /* Recordings get shared, and the launcher's address need not go with them. */
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity->str, -1);
    g_string_free(identity, true);
    return digest;
}
