#include "recorder/connections/channel_file.h"

#include <errno.h>
#include <glib.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The words of a Channel to raise and wake, in order. The program looks at `closed` on waking. */
static const size_t release_words[] = {offsetof(Channel, closed),
                                       offsetof(Channel, operations.answer.ticket),
                                       offsetof(Channel, proc_proxy.asked)};

static bool is_of_this_build(int fd) {
    const ChannelVersion ours = CHANNEL_VERSION;
    ChannelVersion theirs;
    struct stat file;
    return fstat(fd, &file) == 0 && file.st_size >= (off_t)CHANNEL_FILE_BYTES &&
           pread(fd, &theirs, sizeof theirs, CHANNEL_OFFSET) == sizeof theirs &&
           memcmp(&theirs, &ours, sizeof ours) == 0;
}

Channel *channel_file_map(int fd) {
    if (!is_of_this_build(fd)) {
        errno = EPROTO;
        return NULL;
    }
    Channel *channel =
        mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, fd, CHANNEL_OFFSET);
    return channel == MAP_FAILED ? NULL : channel;
}

static void wake(void *word, uint32_t step) {
    *(_Atomic uint32_t *)word += step;
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

void channel_release(Channel *channel) {
    channel->operations.answer.module_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(release_words); i++)
        wake((char *)channel + release_words[i], 1);
    wake(&channel->ring.tail, 0);
}

static void wake_in_file(int fd, size_t offset, uint32_t step) {
    char *page = mmap(NULL, CPU_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                      (off_t)(CHANNEL_OFFSET + offset - offset % CPU_PAGE));
    if (page == MAP_FAILED) return;
    wake(page + offset % CPU_PAGE, step);
    munmap(page, CPU_PAGE);
}

void channel_file_release(int fd) {
    if (!is_of_this_build(fd)) return;
    for (size_t i = 0; i < G_N_ELEMENTS(release_words); i++) wake_in_file(fd, release_words[i], 1);
    wake_in_file(fd, offsetof(Channel, ring.tail), 0);
}
