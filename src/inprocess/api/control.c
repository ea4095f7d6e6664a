/* Decides what is recorded, and follows the life of the process. */
#include "inprocess/api/library.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#pragma weak flopwatch_open_region_book

uint32_t fw_recorded_categories;
const RegionBook *_Atomic books[BOOK_COUNT];
const RegionBook *_Atomic only_book;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static unsigned lock_depth;
static int errno_before_lock;
static _Atomic uint32_t categories = FW_CATEGORY_ALL;
static _Atomic bool is_enabled = true;
static ClockPair loaded;

void library_lock(void) {
    pthread_mutex_lock(&lock);
    if (lock_depth++ == 0) errno_before_lock = errno;
}

void library_unlock(void) {
    if (--lock_depth == 0) errno = errno_before_lock;
    pthread_mutex_unlock(&lock);
}

int64_t fw_now(void) {
    return (int64_t)monotonic_ns();
}

long double library_ns_per_tick(void) {
    const ClockPair now = clock_pair_now();
    return (long double)(now.ns - loaded.ns) / (long double)(now.ticks - loaded.ticks + 1);
}

bool library_wants(uint32_t category) {
    return is_enabled && category & categories;
}

static void update_gate(void) {
    const bool is_recording = is_enabled && (books[BOOK_OF_PROFILER] || books[BOOK_OF_OURS]);
    __atomic_store_n(&fw_recorded_categories, is_recording ? categories : 0, __ATOMIC_RELEASE);
}

void library_open_book(unsigned which, const RegionBook *book) {
    names_define_all(book);
    books[which] = book;
    only_book = books[BOOK_OF_PROFILER] && books[BOOK_OF_OURS] ? NULL : book;
    markers_measure();
    update_gate();
}

static void set_enabled(bool wanted) {
    library_lock();
    is_enabled = wanted;
    update_gate();
    library_unlock();
}

void fw_enable(void) {
    set_enabled(true);
}

void fw_disable(void) {
    set_enabled(false);
}

uint32_t fw_set_categories(uint32_t mask) {
    library_lock();
    const uint32_t before = atomic_exchange(&categories, mask);
    update_gate();
    library_unlock();
    return before;
}

void fw_reset(void) {
    library_lock();
    counters_reset();
    alone_reset();
    for (unsigned i = 0; i < BOOK_COUNT; i++)
        if (books[i]) books[i]->reset();
    library_unlock();
}

/* The runtime's handler has run before this one, and has opened a new ledger. */
static void restart_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    lock_depth = 0;
    library_lock();
    counters_reset();
    alone_restart_in_child();
    for (unsigned i = 0; i < BOOK_COUNT; i++)
        if (books[i]) names_define_all(books[i]);
    markers_measure();
    library_unlock();
}

static void read_categories(void) {
    const char *text = secure_getenv("FLOPWATCH_CATEGORIES");
    if (!text || !*text) return;
    char *end = NULL;
    const unsigned long long mask = strtoull(text, &end, 0);
    if (!*end && mask <= FW_CATEGORY_ALL)
        categories = (uint32_t)mask;
    else
        fputs("flopwatch: FLOPWATCH_CATEGORIES is ignored; give a mask of 32 bits, such as 0x5\n",
              stderr);
}

__attribute__((constructor)) static void start(void) {
    library_lock();
    loaded = clock_pair_now();
    read_categories();
    pthread_atfork(library_lock, library_unlock, restart_in_child);
    const RegionBook *profiler = flopwatch_open_region_book ? flopwatch_open_region_book() : NULL;
    if (profiler) library_open_book(BOOK_OF_PROFILER, profiler);
    alone_start_if_asked();
    library_unlock();
}

__attribute__((destructor)) static void finish(void) {
    alone_write_if_asked();
}
