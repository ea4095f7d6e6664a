/* Built twice, into libraries that differ only in one instruction's SCALE. */
double scaled(long steps);

double scaled(long steps) {
    double sum = 0;
    for (long i = 0; i < steps; i++) {
        long term = 0;
        __asm__ volatile("movq %1, %0" : "=r"(term) : "i"(SCALE));
        sum += (double)term;
    }
    return sum;
}
