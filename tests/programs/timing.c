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
    cut_short += nap(0.15) != 0;
}

KEEP static void in_poll(void) {
    cut_short += poll(NULL, 0, 250) != 0;
}

KEEP static void in_epoll(void) {
    cut_short += epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 200) != 0;
}

KEEP static void in_sigtimedwait(void) {
    sigset_t all;
    sigfillset(&all);
    cut_short +=
        sigtimedwait(&all, NULL, &(struct timespec){0, 100000000}) != -1 || errno != EAGAIN;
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
    for (long frame = first; frame < first + 3000; frame++) {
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

KEEP static void read_zeros(void) {
    static char block[1 << 20];
    const int fd = open("/dev/zero", O_RDONLY);
    for (const double end = now() + 0.6; now() < end;)
        cut_short += read(fd, block, sizeof block) != sizeof block;
}

KEEP static void touch_pages(void) {
    enum { BYTES = 1 << 20 };
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (const double end = now() + 0.6; now() < end; madvise(pages, BYTES, MADV_DONTNEED))
        for (int i = 0; i < BYTES; i += 4096) pages[i] = 1;
}

KEEP static void compute(void) {
    spin(0.6);
}

static void kernel(char **unused) {
    TIMED(read_zeros);
    TIMED(touch_pages);
    TIMED(compute);
    truth("cut_short", cut_short);
}

KEEP static void long_calls(void) {
    const double goal = now() + 0.25;
    for (size_t size = 16 << 20; now() < goal; size += size / 2)
        munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
               size);
}

/* After a second in user space, most ticks go unheard. */
static void late_kernel(char **unused) {
    spin(1.1);
    TIMED(long_calls);
    spin(1.5);
    TIMED(read_zeros);
}

static void halves(char **unused) {
    TIMED(compute);
    TIMED(in_poll);
    TIMED(in_epoll);
}

RUN_SCENARIOS(SCENARIO(waits), SCENARIO(paced), SCENARIO(kernel), SCENARIO(late_kernel),
              SCENARIO(halves))
