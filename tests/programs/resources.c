/* Each scenario uses one thing that a ulimit bounds, and prints only what the limits decide. */
#include "truth.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST = 4096 };

static long number(const char *word) {
    return strtol(word, NULL, 10);
}

KEEP static void work(void) {
    spin(0.03);
}

static int status_of_child(pid_t child) {
    int status = -1;
    if (child > 0) waitpid(child, &status, 0);
    return status;
}

static void compute(char **words) {
    double sum = 0;
    for (long i = 1; i < 30000000; i++) sum += 1.0 / (double)i;
    truth("sum", sum);
    exit((int)number(words[0]));
}

static void crash(char **unused) {
    work();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)raise(SIGSEGV);
}

/* All are alive at once. Every other one execs, if there is a second word. */
static void children(char **words) {
    int gate[2];
    if (pipe(gate) != 0) exit(3);
    long started = 0;
    for (pid_t child = 0; started < number(words[0]) && (child = fork()) >= 0; started++) {
        if (child > 0) continue;
        dup2(gate[0], STDIN_FILENO);
        close(gate[0]);
        close(gate[1]);
        if (words[1] && started % 2) execl("/bin/cat", "cat", NULL);
        _exit((int)read(STDIN_FILENO, gate, 1));
    }
    nap(0.2);
    close(gate[1]);
    long succeeded = 0;
    for (int status = 0; wait(&status) > 0;) succeeded += status == 0;
    truth("started", (double)started);
    truth("succeeded", (double)succeeded);
}

static pthread_mutex_t start_line = PTHREAD_MUTEX_INITIALIZER;

static void *run_thread(void *unused) {
    pthread_mutex_lock(&start_line);
    pthread_mutex_unlock(&start_line);
    spin(0.015);
    return unused;
}

static void threads(char **words) {
    static pthread_t made[MOST];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    long count = 0;
    pthread_mutex_lock(&start_line);
    while (count < number(words[0]) &&
           pthread_create(&made[count], &attributes, run_thread, NULL) == 0)
        count++;
    pthread_mutex_unlock(&start_line);
    for (long i = 0; i < count; i++) pthread_join(made[i], NULL);
    truth("threads", (double)count);
}

/* Takes all but so many, and then forks and opens a library. */
static void descriptors(char **words) {
    int last = -1;
    for (int fd = 0; last < MOST && (fd = open("/dev/null", O_RDONLY)) >= 0;) last = fd;
    truth("last", last);
    for (long i = 0; i < number(words[0]); i++) close(last--);
    work();
    const pid_t child = fork();
    if (child == 0) _exit(dup(0) < 0);
    truth("child", status_of_child(child));
    void *library = dlopen("libm.so.6", RTLD_NOW);
    truth("library", library && dlclose(library) == 0);
}

static void allocate(char **words) {
    work();
    const size_t size = (size_t)number(words[0]) << 10;
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    truth("mapped", block != MAP_FAILED);
    work();
}

static void lock(char **words) {
    const size_t size = (size_t)number(words[0]) << 10;
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    truth("locked", mlock(block, size) == 0);
    work();
    munmap(block, size);
    truth("locked_all", mlockall(MCL_CURRENT) == 0);
    work();
}

static void timers(char **words) {
    work();
    long count = 0;
    for (timer_t timer;
         count < number(words[0]) && timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0;)
        count++;
    work();
    truth("timers", (double)count);
}

KEEP static void descend(long kilobytes) { // NOLINT(misc-no-recursion)
    volatile char frame[1000];
    frame[0] = 0;
    if (kilobytes > 1)
        descend(kilobytes - 1);
    else
        work();
    frame[1] = frame[0];
}

static void recurse(char **words) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    descend(number(words[0]));
    truth("returned", 1);
}

/* With a second word, SIGXFSZ is left to end it. */
static void write_file(char **words) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)signal(SIGXFSZ, words[1] ? SIG_DFL : SIG_IGN);
    work();
    const int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    truth("written", (double)pwrite(fd, "x", 1, number(words[0]) << 10));
}

KEEP static void nest(long depth) { // NOLINT(misc-no-recursion)
    if (depth > 1)
        nest(depth - 1);
    else
        nap(0.3);
}

/* Leaves the recorder no more address space than it has, and gives it a stack of some depth. */
static void starve_recorder(char **words) {
    work();
    prlimit(getppid(), RLIMIT_AS, &(struct rlimit){1, 1}, NULL);
    nest(number(words[0]));
    truth("library", dlopen("libm.so.6", RTLD_NOW) != NULL);
    exit(7);
}

RUN_SCENARIOS(SCENARIO(compute), SCENARIO(crash), SCENARIO(children), SCENARIO(threads),
              SCENARIO(descriptors), SCENARIO(allocate), SCENARIO(lock), SCENARIO(timers),
              SCENARIO(recurse), SCENARIO(write_file), SCENARIO(starve_recorder))
