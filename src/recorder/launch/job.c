#include "recorder/launch/job.h"

#include "format/job_id.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_WRAPPERS = 4 }; /* scripts between a launcher and flopwatch */

Rank job_place(void) {
    return find_rank(environ);
}

static bool set_number(const char *option, const char *text, const char *variable, GError **error) {
    if (!text) return true;
    g_setenv(variable, text, true);
    const char *value = g_ascii_isdigit(*text) ? text : g_getenv(text);
    return (value && g_ascii_string_to_unsigned(value, 10, 0, INT32_MAX >> 1, NULL, NULL)) ||
           fail(error, "%s cannot be %s; give a number, or the name of a variable that holds one",
                option, text);
}

bool job_name_place(const char *rank, const char *ranks, const char *job, GError **error) {
    if (job) g_setenv(JOB_VARIABLE, job, true);
    return set_number("--rank", rank, RANK_VARIABLE, error) &&
           set_number("--ranks", ranks, RANKS_VARIABLE, error);
}

static char *read_about(pid_t pid, const char *name, gsize *size) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? g_steal_pointer(&text) : NULL;
}

static char *control_port_of(pid_t pid) {
    gsize length = 0;
    g_autofree char *words = read_about(pid, "cmdline", &length);
    for (gsize at = 0, next = 0; at < length; at = next) {
        next = at + strlen(words + at) + 1;
        if (next < length && strcmp(words + at, "--control-port") == 0)
            return g_strdup(words + next);
    }
    return NULL;
}

static pid_t parent_of(pid_t pid) {
    g_autofree char *status = read_about(pid, "status", NULL);
    const char *line = status ? strstr(status, "\nPPid:") : NULL;
    return line ? (pid_t)g_ascii_strtoll(line + strlen("\nPPid:"), NULL, 10) : 0;
}

/* The other end of the rank's connection to its launcher, or else its parent. */
static pid_t find_proxy(void) {
    struct ucred proxy = {.pid = getppid()};
    socklen_t size = sizeof proxy;
    getsockopt(find_number(environ, "PMI_FD"), SOL_SOCKET, SO_PEERCRED, &proxy, &size);
    return proxy.pid;
}

/* On every host, the arguments of Hydra's proxy give the launcher's one address. */
static char *find_hydra_address(pid_t proxy) {
    char *address = control_port_of(proxy);
    for (int i = 0; !address && g_getenv("PMI_PORT") && i < MOST_WRAPPERS; i++) {
        proxy = parent_of(proxy);
        address = control_port_of(proxy);
    }
    return address;
}

char *job_identity(void) {
    const Rank place = job_place();
    if (!rank_is_in_job(place)) return NULL;
    const pid_t proxy = find_proxy();
    g_autofree char *address = find_hydra_address(proxy);
    const JobId id = job_id_from_environment(address);
    /* Any other launcher is at least the parent of all its ranks on one host. With the size, a
       later launch that has the same name finds each of its ranks there already, and so starts
       afresh. */
    g_autofree char *identity = *id.text || g_getenv(RANK_VARIABLE)
                                    ? g_strdup_printf("%s %d", id.text, place.size)
                                    : g_strdup_printf("%s:%d", g_get_host_name(), proxy);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
}
