/* Ways of spending time that samplers get wrong. */
#include "truth.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/time.h>
#include <unistd.h>

static int cut_short;

KEEP static void in_nanosleep(void) {
    cut_short += nap(0.45) != 0;
}

KEEP static void in_poll(void) {
    cut_short += poll(NULL, 0, 600) != 0;
}

KEEP static void in_epoll(void) {
    cut_short += epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 550) != 0;
}

KEEP static void in_sigtimedwait(void) {
    sigset_t all;
    sigfillset(&all);
    cut_short +=
        sigtimedwait(&all, NULL, &(struct timespec){0, 500000000}) != -1 || errno != EAGAIN;
}

KEEP static void flicker(void) {
    for (int i = 0; i < 8000; i++) {
        spin_until(now() + 5e-5);
        cut_short += nap(1e-6) != 0;
    }
}

static void waits(char **unused) {
    TIMED(in_nanosleep);
    TIMED(in_poll);
    TIMED(in_epoll);
    TIMED(in_sigtimedwait);
    TIMED(flicker);
    truth("cut_short", cut_short);
}

KEEP static void first_quarter(double until) {
    spin_until(until);
}

KEEP static void other_quarters(double until) {
    spin_until(until);
}

/* Locked to the clock at the period of the commonest scheduler ticks. */
static void paced(char **unused) {
    const long first = (long)(now() * 1e3) + 1;
    double early = 0;
    double late = 0;
    for (long frame = first; frame < first + 4500; frame++) {
        const double start = now();
        first_quarter(((double)frame + 0.25) / 1e3);
        const double middle = now();
        other_quarters(((double)frame + 1) / 1e3);
        early += middle - start;
        late += now() - middle;
    }
    truth("first_quarter", early);
    truth("other_quarters", late);
}

KEEP static void read_zeros(double seconds) {
    static char block[1 << 20];
    const int fd = open("/dev/zero", O_RDONLY);
    for (const double end = now() + seconds; now() < end;)
        cut_short += read(fd, block, sizeof block) != sizeof block;
}

KEEP static void touch_pages(double seconds) {
    enum { BYTES = 1 << 20 };
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (const double end = now() + seconds; now() < end; madvise(pages, BYTES, MADV_DONTNEED))
        for (int i = 0; i < BYTES; i += 4096) pages[i] = 1;
}

KEEP static void compute(double seconds) {
    spin(seconds);
}

/* Timers take one sample a tick at most, so each part lasts a number of ticks. */
static void kernel(char **unused) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    const double seconds = 300 * (double)tick.tv_nsec / 1e9;
    TIMED(read_zeros, seconds);
    TIMED(touch_pages, seconds);
    TIMED(compute, seconds);
    truth("cut_short", cut_short);
}

KEEP static void long_calls(void) {
    const size_t least = 16 << 20, most = 512 << 20;
    const double goal = now() + 0.6;
    for (size_t size = least; now() < goal; size = size < most ? size + size / 2 : least)
        munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
               size);
}

/* After a second in user space, most ticks go unheard. */
static void late_kernel(char **unused) {
    spin(1.1);
    TIMED(long_calls);
    spin(1.5);
    TIMED(read_zeros, 0.6);
}

KEEP static void fill_memory(void) {
    enum { BYTES = 512 << 20 };
    munmap(mmap(NULL, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), BYTES);
}

/* No sample in user space follows the call. */
static void last_call(char **unused) {
    TIMED(compute, 0.6);
    TIMED(fill_memory);
}

KEEP static void rest(double seconds) {
    poll(NULL, 0, (int)(1e3 * seconds));
}

/* The argument, if any, is the length of each half. */
static void halves(char **length) {
    const double seconds = length[0] ? strtod(length[0], NULL) : 0.6;
    TIMED(compute, seconds);
    TIMED(rest, seconds);
}

RUN_SCENARIOS(SCENARIO(waits), SCENARIO(paced), SCENARIO(kernel), SCENARIO(late_kernel),
              SCENARIO(last_call), SCENARIO(halves))
