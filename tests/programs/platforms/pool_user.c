#include "../truth.h"

void dgemm_(const char *first, const char *second, const int *m, const int *n, const int *k);

KEEP static void multiply(void) {
    const int order = 10;
    dgemm_("N", "N", &order, &order, &order);
}

int main(void) {
    multiply();
    truth("done", 1);
    return 0;
}
