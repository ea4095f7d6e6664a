/* Locked, unmapped and protected memory. Each scenario prints the same with and without a profiler.
 */
#include "checked.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096 };

static void *work(void *unused) {
    spin(0.1);
    return NULL;
}

static void locked(char **unused) {
    work(NULL);
    truth("locked", mlockall(MCL_CURRENT | MCL_FUTURE));
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    pthread_t thread;
    CHECK(pthread_create(&thread, &small, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    for (size_t size = 1 << 20; size <= 16 << 20; size *= 16) {
        void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        unsigned char is_resident = 0;
        truth("mapped",
              pages != MAP_FAILED && mincore(pages, PAGE, &is_resident) == 0 ? is_resident : -1);
    }
}

KEEP void xerbla_(void) {
    abort();
}

/* It has a routine's name, and only compares its pointers. */
KEEP long dgemm_(const char *a, const char *b, const char *c, const char *d, const char *e) {
    return (b - a) + (d - c) + (e > a);
}

static void freed_argument(char **unused) {
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[0] = 'N';
    page[8] = 4;
    long sum = 0;
    for (int i = 0; i < 100; i++) {
        if (i == 50) munmap(page, PAGE);
        sum += dgemm_(page, page, page + 8, page + 8, page + 8);
    }
    truth("sum", (double)sum);
}

/* Runs a command that is killed if it makes memory both writable and executable. */
static void write_xor_execute(char **command) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROT_READ | PROT_WRITE | PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    CHECK(execv(command[0], command) == 0);
}

RUN_SCENARIOS(SCENARIO(locked), SCENARIO(freed_argument), SCENARIO(write_xor_execute))
