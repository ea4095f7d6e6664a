#include "base/student.h"

#include <math.h>

/* The chance that |t| < sqrt(freedom) * tan(angle). For whole degrees of freedom it is a finite sum
   of powers of the cosine. */
static double chance_within(double angle, unsigned freedom) {
    const double cosine = cos(angle);
    double term = freedom % 2 ? cosine : 1;
    double sum = 0;
    for (unsigned power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_critical(double chance, unsigned freedom) {
    enum { HALVINGS = 55 };
    double low = 0;
    double high = M_PI_2;
    for (unsigned i = 0; i < HALVINGS; i++) {
        const double middle = (low + high) / 2;
        *(1 - chance_within(middle, freedom) > chance ? &low : &high) = middle;
    }
    return sqrt(freedom) * tan(high);
}
