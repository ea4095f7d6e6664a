/* fw_write: names the file, and puts it in place only once it is whole. */
#include "inprocess/api/counters.h"
#include "inprocess/api/flopwatch.h"
#include "inprocess/api/lock.h"
#include "inprocess/api/other_formats.h"
#include "inprocess/api/own_ledger.h"
#include "inprocess/api/own_stream.h"

#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <locale.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_to(FILE *file, fw_format format, Rank rank) {
    errno = 0;
    const int error = format == FW_FORMAT_FLOPWATCH  ? own_stream_write(file, rank)
                      : format == FW_FORMAT_COUNTERS ? (counters_print(file) ? 0 : ENOMEM)
                                                     : other_format_write(file, format, rank);
    if (error || (fflush(file) == 0 && !ferror(file))) return error;
    return errno ? errno : EIO;
}

/* The last recordings that this process wrote, which it may write over. */
enum { REMEMBERED_FILES = 16 };
static struct stat written[REMEMBERED_FILES];
static unsigned written_count;

static bool is_ours(const struct stat *file) {
    for (const struct stat *ours = written; ours < written + REMEMBERED_FILES; ours++)
        if (ours->st_ino == file->st_ino && ours->st_dev == file->st_dev &&
            memcmp(&ours->st_mtim, &file->st_mtim, sizeof file->st_mtim) == 0)
            return true;
    return false;
}

/* The other formats replace their files, as their users expect. */
static void keep_earlier_run(const char *path) {
    struct stat earlier;
    char aside[PATH_MAX + 32];
    if (stat(path, &earlier) != 0 || is_ours(&earlier)) return;
    (void)snprintf(aside, sizeof aside, "%s.%lld.%09ld", path, (long long)earlier.st_mtim.tv_sec,
                   earlier.st_mtim.tv_nsec);
    (void)rename(path, aside);
}

static int write_file(const char *path, fw_format format, Rank rank) {
    struct stat there;
    char draft[PATH_MAX + 32];
    const bool is_special = lstat(path, &there) == 0 && !S_ISREG(there.st_mode);
    (void)snprintf(draft, sizeof draft, is_special ? "%s" : "%s.%d.part", path, getpid());
    const bool is_recording = format == FW_FORMAT_FLOPWATCH && !is_special;
    if (is_recording) keep_earlier_run(path);
    FILE *file = fopen(draft, "we");
    if (!file) return errno;
    int error = write_to(file, format, rank);
    if (fclose(file) != 0 && !error) error = errno;
    if (!error && !is_special && rename(draft, path) != 0) error = errno;
    if (error && !is_special) unlink(draft);
    if (!error && is_recording) (void)stat(path, &written[written_count++ % REMEMBERED_FILES]);
    return error;
}

static int write_named(fw_format format, const char *base, Rank rank) {
    const char *suffix = format == FW_FORMAT_FLOPWATCH ? STREAM_SUFFIX
                         : format == FW_FORMAT_NESO    ? ".json"
                                                       : "";
    if (strcmp(base, "-") == 0) return write_to(stdout, format, rank);
    char path[PATH_MAX];
    const int length = *suffix || rank_is_in_job(rank) ? snprintf(path, sizeof path, "%s.%d%s",
                                                                  base, rank_or_zero(rank), suffix)
                                                       : snprintf(path, sizeof path, "%s", base);
    return length >= (int)sizeof path ? ENAMETOOLONG : write_file(path, format, rank);
}

/* The program's locale could put a comma in a number, and its floating-point state is its own. */
int fw_write(fw_format format, const char *path, int rank) {
    library_lock();
    Rank position = find_rank(environ);
    if (rank >= 0 && rank != position.rank) position = (Rank){.rank = rank};
    fenv_t environment;
    feholdexcept(&environment);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t theirs = uselocale(plain);
    const bool needs_trace = format == FW_FORMAT_NESO || format == FW_FORMAT_VSIPL_TRACE;
    const bool is_valid = own.ledger && path && *path && (unsigned)format <= FW_FORMAT_COUNTERS &&
                          (!needs_trace || own.ledger->blocks_touched);
    const int error = is_valid ? write_named(format, path, position) : EINVAL;
    uselocale(theirs);
    if (plain) freelocale(plain);
    fesetenv(&environment);
    library_unlock();
    return error;
}
