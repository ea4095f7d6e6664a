// usage: turmoil MILLISECONDS LIBRARY...
// Threads do at once everything that takes a lock in libc or leaves frames behind.
#include <atomic>
#include <chrono>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

#define KEEP __attribute__((noinline))

static char **libraries;

static void require(bool holds) {
    if (!holds) abort();
}

KEEP static void throw_from(int depth) { // NOLINT(misc-no-recursion)
    std::vector<int> owned(16);
    if (depth == 0) throw std::runtime_error("deep");
    throw_from(depth - 1);
}

KEEP static void throwing() {
    try {
        throw_from(8);
    } catch (const std::runtime_error &) {
        return;
    }
    abort();
}

KEEP static void jump_back(jmp_buf where) {
    longjmp(where, 1);
}

KEEP static void jumping() {
    jmp_buf where;
    if (!setjmp(where)) jump_back(where);
}

static thread_local ucontext_t outer, inner;

KEEP static void coroutine() {
    for (int i = 0; i < 10; i++) swapcontext(&inner, &outer);
}

KEEP static void switching() {
    std::vector<char> stack(16 << 10);
    getcontext(&inner);
    inner.uc_stack = {stack.data(), 0, stack.size()};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    for (int i = 0; i <= 10; i++) swapcontext(&outer, &inner);
}

KEEP static void allocating() {
    for (size_t size = 1; size < 1 << 20; size *= 2) {
        void *volatile block = malloc(size);
        free(block);
    }
}

KEEP static void loading() {
    for (char **path = libraries; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        require(library && dlclose(library) == 0);
    }
}

KEEP static void tracing() {
    void *frames[32];
    require(backtrace(frames, 32) >= 3);
    dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
}

KEEP static void threading() {
    std::thread(throwing).join();
}

KEEP static void forking() {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0);
}

int main(int, char **argv) {
    libraries = argv + 2;
    std::atomic<bool> done(false);
    std::vector<std::thread> threads;
    for (auto habit :
         {throwing, jumping, switching, allocating, loading, loading, tracing, threading})
        threads.emplace_back([habit, &done] {
            do habit();
            while (!done);
        });
    for (int i = 0; i < 4; i++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(atoi(argv[1]) / 4));
        forking();
    }
    done = true;
    for (auto &thread : threads) thread.join();
    puts("survived 1");
}
