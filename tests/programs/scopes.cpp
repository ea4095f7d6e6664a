// The C++ guards. Category 2 is there to be masked at compile time.
#include <flopwatch.h>
#include <stdexcept>
#include <string>

static void thrower(const std::string &name) {
    FW_SCOPE(guard, "cpp", name.c_str(), 10, 20);
    throw std::runtime_error("leaves the block");
}

int main() {
    FW_SCOPE(whole, "cpp", "whole", 0, 0);
    for (int i = 0; i < 3; i++) {
        try {
            thrower(std::string("thrown ") + char('a' + i % 2));
        } catch (const std::runtime_error &) {
            FW_SCOPE_IN(guard, 2, 1, "cpp", "caught", 1, 0);
        }
    }
    fw_event *event =
        fw_event_new(FW_CATEGORY_DEFAULT, "cpp", "event", fw_flops_dot(FW_REAL, 50), 0);
    { flopwatch::event_scope call(event); }
    fw_event_free(event);
    whole.set_work(7, 0);
}
