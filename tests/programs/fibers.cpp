// Two Boost fibers take turns.
#include "truth.h"

#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>

extern "C" KEEP void in_fiber() {
    for (int turn = 0; turn < 30; turn++) {
        spin(0.005);
        boost::this_fiber::yield();
    }
    nap(0.05);
}

int main() {
    boost::fibers::fiber one(in_fiber);
    boost::fibers::fiber other(in_fiber);
    one.join();
    other.join();
}
