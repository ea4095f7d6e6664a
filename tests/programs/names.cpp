// C++ names, and a thrown exception while samples arrive.
#include <chrono>
#include <stdexcept>

namespace mesh {
template <typename Real> struct Grid {
    __attribute__((noinline)) void relax(int rounds) {
        for (int i = 0; i < rounds; i++) value = value / 3 + 1;
        throw std::runtime_error("converged");
    }
    volatile Real value = 0;
};
} // namespace mesh

int main() {
    using Clock = std::chrono::steady_clock;
    mesh::Grid<double> grid;
    for (const auto end = Clock::now() + std::chrono::milliseconds(600); Clock::now() < end;) {
        try {
            grid.relax(500);
        } catch (const std::runtime_error &) {
        }
    }
}
