/* Every function that flopwatch hooks, and the work that a call of one does. The runtime and the
   recorder share this folder, so it uses no library and no floating point. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Recordings store the numbers of the operations' families, and of the Variants. */
typedef enum {
    FAMILY_LEVEL1,
    FAMILY_LEVEL2,
    FAMILY_LEVEL3,
    FAMILY_LAPACK,
    FAMILY_FFT_PLAN,
    FAMILY_FFT,
    /* The rest are no operations. */
    FAMILY_FFT_DESTROY,
    FAMILY_FORK,   /* starts an OpenMP team, and returns when that is done */
    FAMILY_LOADER, /* the dynamic linker calls it around each change, for debuggers */
    FAMILY_MAIN,
} Family;

typedef enum {
    NO_FORMULA,
    AXPY,
    DOT,
    SCAL,
    REAL_SCAL,
    NRM2,
    ASUM,
    ROT,
    COPY,
    SWAP,
    IAMAX,
    GEMV,
    GBMV,
    SYMV,
    SBMV,
    TRMV,
    TBMV,
    GER,
    SYR,
    SYR2,
    GEMM,
    SYMM,
    SYRK,
    SYR2K,
    TRMM,
    GETRF,
    GETRS,
    GETRI,
    GESV,
    POTRF,
    POTRS,
    POTRI,
    POSV,
    SYTRF,
    SYTRS,
    SYSV,
    TRTRI,
    TRTRS,
    GEQRF,
    GELQF,
    ORGQR,
    ORMQR,
    GEHRD,
    SYTRD,
    GEBRD,
    FFT_COMPLEX,
    FFT_REAL_TO_COMPLEX,
    FFT_COMPLEX_TO_REAL,
    FFT_REAL_TO_REAL,
    FORMULA_COUNT
} Formula;

/* `arguments` has a letter for each, in Fortran's order, up to the last that matters:

     n  a size           T  transpose    U  upper or lower    S  side    D  unit diagonal
     w  the length of a workspace        J  any other letter
     r  a real scalar, which C passes in a vector register    .  anything else

   For FFTW, in C's order:

     R  the rank    N  the sizes    G  guru dimensions    h  how many transforms    d  the sign
     H  the rank of the batch, which its guru dimensions follow */
typedef struct {
    const char *name; /* ? stands for the precision */
    const char *precisions;
    const char *arguments;
    uint8_t family;
    uint8_t formula;
} Routine;

enum { MAX_ROUTINES = 256 };
extern const Routine routines[];
extern const unsigned routine_count;

static inline bool is_operation(Family family) {
    return family <= FAMILY_FFT;
}

static inline bool is_fft(Family family) {
    return family == FAMILY_FFT_PLAN || family == FAMILY_FFT;
}

typedef enum {
    PASSES_REFERENCES,   /* Fortran */
    PASSES_VALUES,       /* CBLAS, FFTW's C interface, and LAPACKE's _work functions */
    PASSES_NO_WORKSPACE, /* the rest of LAPACKE */
} Passing;

enum { SHAPE_SIZES = 4, SHAPE_OPTIONS = 4 };

typedef enum {
    VARIANT_PLAIN,
    VARIANT_ROW_MAJOR,
    VARIANT_QUERY,   /* it only asks how much workspace it needs */
    VARIANT_INVALID, /* a size is negative, or a letter is none that the routine takes */
    VARIANT_UNKNOWN, /* its arguments cannot be read, or its plan was not seen */
    VARIANT_VARIOUS, /* stands for all the shapes that found no room */
} Variant;

/* An FFT's sizes are its last three dimensions, with any earlier ones multiplied into the first,
   and then the number of transforms. Its options are those below. Has no padding. */
typedef struct {
    int64_t sizes[SHAPE_SIZES];
    union {
        struct {
            char options[SHAPE_OPTIONS];
            uint8_t routine;
            char precision; /* s, d, c or z; for an FFT, s or d */
            uint8_t variant;
            uint8_t unused;
        };
        uint64_t kind;
    };
} Shape;

enum { FFT_FORMULA, FFT_RANK, FFT_SIGN /* -1, 1, or 0 if it has none */, FFT_BATCH = 3 };

typedef struct {
    uint64_t flops, bytes;
} Work;

/* Nominal flops, and the least bytes that must be read and written. Both are 0 if unknown. */
Work shape_work(const Shape *shape);
bool shape_has_formula(const Shape *shape);

/* What all counts come down to. No size is negative, and a count stops at INT64_MAX. */
uint64_t fft_flops(bool is_complex, int64_t points, int64_t batch);
uint64_t arithmetic_flops(bool is_complex, int64_t multiplies, int64_t adds);
