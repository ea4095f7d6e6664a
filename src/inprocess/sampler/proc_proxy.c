#include "inprocess/sampler/proc_proxy.h"

#include "base/descriptors.h"
#include "inprocess/sampler/task_files.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>

/* The last but one of the hexadecimal numbers. */
static uint64_t stack_pointer_in(const char *text) {
    uint64_t numbers[2] = {0};
    for (; *text && *text != '\n'; text++) {
        if (*text == ' ') numbers[0] = numbers[1];
        const int digit = *text <= '9' ? *text - '0' : *text - 'a' + 10;
        numbers[1] = digit >= 0 && digit < 16 ? numbers[1] << 4 | (uint64_t)digit : 0;
    }
    return numbers[0];
}

static void answer(ProcProxy *proxy, long tasks, long memory) {
    const long position = open_task_file(tasks, proxy->tid, "/syscall", sizeof "/syscall");
    const long clocks = open_task_file(tasks, proxy->tid, "/schedstat", sizeof "/schedstat");
    char before[80] = {0};
    char after[80] = {0};
    read_text(clocks, before, sizeof before);
    read_text(position, proxy->text, sizeof proxy->text);
    const long size = KERNEL_CALL(SYS_pread64, memory, proxy->stack, sizeof proxy->stack,
                                  stack_pointer_in(proxy->text));
    read_text(clocks, after, sizeof after);
    KERNEL_CALL(SYS_close, position);
    KERNEL_CALL(SYS_close, clocks);

    size_t same = 0;
    while (before[same] && before[same] == after[same]) same++;
    proxy->held_still = same && before[same] == after[same];
    proxy->stack_size = size > 0 ? (uint32_t)size : 0;
}

static void serve(void) {
    ProcProxy *proxy = &runtime.channel->proc_proxy;
    close_descriptors_from(0);
    KERNEL_CALL(SYS_prctl, PR_SET_NAME, "flopwatch");
    const long tasks = open_task_folder();
    const long memory = KERNEL_CALL(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDONLY);
    while (!runtime.channel->closed) {
        const uint32_t asked = proxy->asked;
        if (asked == proxy->answered) {
            KERNEL_CALL(SYS_futex, &proxy->asked, FUTEX_WAIT, asked, NULL);
            continue;
        }
        answer(proxy, tasks, memory);
        proxy->answered = asked;
        KERNEL_CALL(SYS_futex, &proxy->answered, FUTEX_WAKE, 1);
    }
}

void proc_proxy_start(void) {
    static _Alignas(16) char stack[16 << 10];
    const uint64_t mask = block_signals();
    const long tid = kernel_start_task(CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD,
                                       stack + sizeof stack, serve);
    restore_signals(mask);
    if (tid > 0) runtime.channel->proc_proxy.own_tid = (int32_t)tid;
}
