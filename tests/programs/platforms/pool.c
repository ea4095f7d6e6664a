/* A BLAS library that starts its pool of threads in a constructor, as OpenBLAS does. */
#include "../truth.h"

#include <pthread.h>
#include <semaphore.h>

static sem_t asked, answered;

KEEP static void pool_kernel(void) {
    spin(0.3);
}

static void *serve(void *unused) {
    for (;;) {
        sem_wait(&asked);
        pool_kernel();
        sem_post(&answered);
    }
    return NULL;
}

__attribute__((constructor)) static void start_pool(void) {
    pthread_t thread;
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    if (pthread_create(&thread, NULL, serve, NULL) != 0) abort();
}

void xerbla_(void) {
    abort();
}

void dgemm_(const char *first, const char *second, const int *m, const int *n, const int *k) {
    sem_post(&asked);
    sem_wait(&answered);
}
