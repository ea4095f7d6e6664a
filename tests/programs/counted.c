/* Small kernels of every kind, for a proof that counts their instructions one at a time. It counts
   between the two calls of getppid. The sizes leave a remainder at every vector width. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline))

enum { ROWS = 3, MOST = 64, PER_ROW = 11 };

static volatile int length = 43; /* so that compilers cannot know it */
static double a[ROWS * MOST], b[ROWS * MOST], c[ROWS * MOST];
static float narrow[MOST];
static double complex waves[MOST];
static int starts[ROWS + 1], columns[MOST];

KERNEL void dense(int n, const double *restrict left, const double *restrict right,
                  double *restrict product) {
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < ROWS; k++)
            for (int j = 0; j < n; j++) product[i * n + j] += left[i * ROWS + k] * right[k * n + j];
}

KERNEL void stencil(int n, const double *in, double *out) {
    for (int j = n + 1; j < 2 * n - 1; j++)
        out[j] = 0.25 * (in[j - 1] + in[j + 1] + in[j - n] + in[j + n]) - in[j];
}

KERNEL void sparse(const double *values, const double *x, double *restrict y) {
    for (int row = 0; row < ROWS; row++) {
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

KERNEL void masked(int n, const double *restrict x, double *restrict y) {
    for (int i = 0; i < n; i++)
        if (columns[i] & 2) y[i] = x[columns[i]];
    y[0] *= y[1];
}

KERNEL double branchy(int n, const double *x) {
    double sum = 1;
    for (int i = n; i-- > 0;) {
        switch (columns[i] % 7) {
        case 0:
            sum += x[i];
            break;
        case 1:
            sum *= 0.5;
            break;
        case 2:
            sum = sum / (1 + x[i]);
            break;
        case 3:
            sum -= x[i] * x[i];
            break;
        case 4:
            continue;
        default:
            if (x[i] > 0.5) sum = sqrt(fabs(sum));
        }
        sum += 0.125;
    }
    return sum;
}

KERNEL double square(double x) {
    return x * x;
}

KERNEL double ratio(double x) {
    return (x - 1) / (x + 1);
}

static double (*volatile functions[])(double) = {square, ratio};

KERNEL double through_pointers(int n, const double *x) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += functions[columns[i] & 1](x[i]);
    return sum;
}

KERNEL double library(int n, const double *x) {
    double sum = 0;
    for (int i = 1; i < n; i += 9) sum += exp(x[i]) + sin(9 * x[i]) * log(x[i]) + pow(x[i], 1.7);
    return sum;
}

KERNEL float reduction(int n, const float *x) {
    float sum = 0;
    float most = 0;
#pragma omp simd reduction(+ : sum) reduction(max : most)
    for (int i = 0; i < n; i++) {
        sum += x[i] * x[i];
        most = x[i] > most ? x[i] : most;
    }
    return sum / most;
}

KERNEL double rotation(int n, double complex *z) {
    for (int i = 1; i < n; i++) z[i] = z[i] * z[i - 1] + 0.5;
    return creal(z[n - 1] / z[1]);
}

KERNEL double threads(int n, const double *x) {
    double sums[2] = {0};
#pragma omp parallel for num_threads(2) schedule(static)
    for (int half = 0; half < 2; half++)
        for (int i = 0; i < n; i++) sums[half] += x[half * n + i] * x[i];
    return sums[0] + sums[1];
}

int main(void) {
    const int n = length;
    for (int i = 0; i < ROWS * MOST; i++) a[i] = b[i] = (i * 37 % 101 + 1) / 102.0;
    for (int i = 0; i < MOST; i++) {
        narrow[i] = (float)a[i];
        waves[i] = a[i] / 2 + b[i + 1] / 2 * I;
        columns[i] = i * 29 % MOST;
    }
    for (int row = 0; row <= ROWS; row++) starts[row] = row * PER_ROW;
        /* The threads are made first, since stepping through that takes long. */
#pragma omp parallel num_threads(2)
    length = n;

    getppid();
    dense(n, a, b, c);
    stencil(n, c, b);
    sparse(a, b, c);
    masked(n, a, c);
    const double sum = branchy(n, a) + through_pointers(n, a) + library(n, a) +
                       reduction(n, narrow) + rotation(n, waves) + threads(n, c);
    getppid();
    printf("%a\n", sum);
}
