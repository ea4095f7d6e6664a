// Kernels written as lambdas and run through templates, as with Kokkos or RAJA.
#include "truth.h"

namespace parallel {
template <class Body> struct Launch {
    const Body &body;
    void execute() const {
#pragma omp parallel num_threads(1)
        body(0);
    }
};

template <class Body> static INLINE void launch(const Body &body) {
    Launch<Body>{body}.execute();
}
} // namespace parallel

template <class Real> static KEEP void relax(double seconds) {
    spin(seconds); /* shared */
}

#define ALWAYS __attribute__((always_inline))
#define BOTH(seconds)                                                                              \
    (parallel::launch([](int) ALWAYS { spin(seconds); }),                                          \
     parallel::launch([](int) ALWAYS { spin(2 * (seconds)); }))

namespace {
template <class Real> struct Grid {
    INLINE void run() {
        []() ALWAYS { spin(0.01 * sizeof(Real)); }(); /* member */
    }
};
} // namespace

int main() {
    Grid<float>().run();
    Grid<double>().run();
    parallel::launch([](int) ALWAYS { spin(0.05); });  /* light */
    parallel::launch([](auto) ALWAYS { spin(0.15); }); /* heavy */
    BOTH(0.03);                                        /* twins */
    relax<float>(0.05);
    relax<double>(0.15);
}
