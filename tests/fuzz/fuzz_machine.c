/* A saved result of `flopwatch machine`. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *path = scratch_file("machine.json", data, size);
    try_machine_commands(path);
    return 0;
}
