/* Built twice with different names for PLUGIN_WORK, so that both load at the same address. */
#include "truth.h"

KEEP static void PLUGIN_WORK(void) {
    spin(0.2);
}

KEEP void plugin_entry(void) {
    PLUGIN_WORK();
}
