#include "inprocess/api/lock.h"

#include <errno.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static unsigned lock_depth;
static int errno_before_lock;

void library_lock(void) {
    pthread_mutex_lock(&lock);
    if (lock_depth++ == 0) errno_before_lock = errno;
}

void library_unlock(void) {
    if (--lock_depth == 0) errno = errno_before_lock;
    pthread_mutex_unlock(&lock);
}

void library_reset_lock(void) {
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    lock_depth = 0;
}
