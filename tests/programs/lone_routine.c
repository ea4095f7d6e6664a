/* Built with different names for ROUTINE, so that unlike hooks come to lie at one address. */
static volatile int work;

void ROUTINE(const char *first, const char *second, const int *m, const int *n, const int *k) {
    work += *first + *second + *m * *n * *k;
}
