/* Preloaded into Python: a pthread_getspecific that uses the vector registers, as any function may.
 */
#include <dlfcn.h>
#include <pthread.h>

void *pthread_getspecific(pthread_key_t key) {
    static __typeof__(pthread_getspecific) *real;
    if (!real) real = dlsym(RTLD_NEXT, "pthread_getspecific");
    __asm__ volatile("xorps %%xmm0, %%xmm0" : : : "xmm0");
    return real(key);
}
