#include "cli/memory.h"

#include "cli/output.h"
#include "machine/allowance.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

enum { CHECK_EVERY_US = 10000, MB = 1000000 };

static const char advice[] =
    "; choose some ranks with --rank, read it where there is more, or record at a lower --rate\n";

static int exit_status = EXIT_ERROR;
static int statm_fd = -1;
static uint64_t most_pages;
static char limit_text[64];

/* This and check_resident are safe in a signal handler. */
static void give_up(const char *limit) {
    output_abandon();
    const char *parts[] = {"flopwatch: this profile needs more memory than ", limit, advice};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0) break;
    _exit(exit_status);
}

/* Only pages in use count: arrays grow by doubling, and much of what they reserve is never touched.
 */
static void check_resident(int signal) {
    (void)signal;
    const int saved_errno = errno;
    char text[64] = {0};
    const char *at = pread(statm_fd, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    uint64_t pages = 0;
    while (at && g_ascii_isdigit(*++at)) pages = 10 * pages + (uint64_t)(*at - '0');
    if (pages > most_pages) give_up(limit_text);
    errno = saved_errno;
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message,
                          void *unused) {
    if (strstr(message, "allocat") || strstr(message, "overflow")) give_up("the system will give");
    g_log_default_handler(domain, level, message, unused);
}

void watch_memory_set_status(int status) {
    exit_status = status;
}

void watch_memory(void) {
    const double usable_share = 0.9;
    if (most_pages) return;
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    /* Jansson would leave out the value that it had no room for, and go on. */
    json_set_alloc_funcs(g_malloc, g_free);

    /* Linux does not enforce `ulimit -m` itself. */
    struct rlimit resident = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_RSS, &resident);
    const bool is_stated = resident.rlim_cur != RLIM_INFINITY;
    const double bytes = is_stated ? (double)resident.rlim_cur
                                   : MIN(usable_share * allowance_read("/").memory_bytes, 1e18);
    g_snprintf(limit_text, sizeof limit_text, "the %.0f MB that %s", bytes / MB,
               is_stated ? "`ulimit -m` allows" : "is free");
    most_pages = 1 + (uint64_t)bytes / (uint64_t)sysconf(_SC_PAGESIZE);
    statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = check_resident, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, CHECK_EVERY_US}, {0, CHECK_EVERY_US}}, NULL);
}
