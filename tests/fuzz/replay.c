/* usage: fuzz_NAME FILE...
   Stands in for libFuzzer, and gives the target each file once. */
#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv) {
    g_assert_cmpint(argc, >, 1);
    for (int i = 1; i < argc; i++) {
        g_autofree char *bytes = NULL;
        gsize size = 0;
        puts(argv[i]);
        (void)fflush(stdout);
        g_assert_true(g_file_get_contents(argv[i], &bytes, &size, NULL));
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    return 0;
}
