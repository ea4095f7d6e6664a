/* io_uring and seccomp. Each scenario prints the same with and without a profiler. */
#include "checked.h"

#include <cblas.h>
#include <liburing.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

KEEP static void work(void) {
    spin(0.1);
}

/* The argument says whether the ring is set up by liburing or through libc's `syscall`. */
static void ring_waits(char **words) {
    enum { WAITS = 1500, BUSY_BYTES = 1 << 20 };
    static char zeros[BUSY_BYTES];
    struct io_uring ring;
    struct io_uring_params parameters = {0};
    work();
    if (strcmp(words[0], "liburing") == 0) {
        CHECK(io_uring_queue_init(4, &ring, 0) == 0);
    } else {
        const int made = (int)syscall(SYS_io_uring_setup, 4, &parameters);
        CHECK(made >= 0 && io_uring_queue_mmap(made, &parameters, &ring) == 0);
    }
    const int source = open("/dev/zero", O_RDONLY);
    struct __kernel_timespec delay = {.tv_nsec = 200000};
    long early = 0;
    for (int i = 0; i < WAITS; i++) {
        /* The read keeps the kernel busy, so that ticks fall there just before the wait. */
        io_uring_prep_read(io_uring_get_sqe(&ring), source, zeros, sizeof zeros, 0);
        io_uring_prep_timeout(io_uring_get_sqe(&ring), &delay, 0, 0);
        io_uring_submit_and_wait(&ring, 2);
        early += io_uring_cq_ready(&ring) < 2;
        while (io_uring_cq_ready(&ring) < 2) io_uring_submit_and_wait(&ring, 2);
        io_uring_cq_advance(&ring, 2);
    }
    truth("early", (double)early);
}

static _Atomic int stage;

static void *compute(void *unused) {
    double x[1000] = {1};
    stage = 1;
    while (stage == 1) cblas_dscal(1000, 1, x, 1);
    stage = 3;
    for (;;) continue;
    return NULL;
}

static void allow_only(const int *numbers, unsigned short count, unsigned otherwise) {
    struct sock_filter filter[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (unsigned short i = 0; i < count; i++)
        filter[1 + i] = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ | BPF_K, (unsigned)numbers[i], (unsigned char)(count - i), 0);
    filter[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
    filter[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_fprog program = {(unsigned short)(count + 3), filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
}

static void compute_and_say_so(void) {
    double x[1000] = {1};
    for (volatile long turn = 0; turn < 50000000; turn++)
        if (turn % 100000 == 0) cblas_dscal(1000, 1, x, 1);
    CHECK(write(STDOUT_FILENO, "done 1\n", 7) > 0);
}

static void strict(char **unused) {
    work();
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    compute_and_say_so();
    syscall(SYS_exit, 0);
}

static void filtered(char **unused) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, compute, NULL) == 0);
    work();
    while (!stage) continue;
    allow_only((int[]){SYS_write, SYS_exit_group, SYS_rt_sigreturn}, 3, SECCOMP_RET_KILL_PROCESS);
    compute_and_say_so();
    stage = 2;
    while (stage != 3) continue;
    _exit(0);
}

/* Installs a filter that kills for one system call, and starts a child. The arguments are its
   number, and whether to go behind libc's back. */
static void forbid(char **words) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)strtoul(words[0], NULL, 10), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    long result = SYS_seccomp;
    if (words[1])
        __asm__ volatile("syscall"
                         : "+a"(result)
                         : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(&program)
                         : "rcx", "r11", "memory");
    else
        result = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    CHECK(result == 0);
    work();
    if (fork() == 0) execlp("true", "true", NULL);
    int status = -1;
    wait(&status);
    truth("child", status);
}

RUN_SCENARIOS(SCENARIO(ring_waits), SCENARIO(strict), SCENARIO(filtered), SCENARIO(forbid))
