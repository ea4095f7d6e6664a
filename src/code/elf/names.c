#include "code/elf/names.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

char *symbol_stem(const char *symbol) {
    static const char *const suffixes[] = {
        "@",      ".cold",   ".part.",   ".isra.",      ".constprop.", ".lto_priv.",
        ".llvm.", ".clone.", ".__uniq.", ".localalias", "._omp_fn.",   ".specialized."};
    size_t length = strlen(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        const char *found = strstr(symbol, suffixes[i]);
        if (found && found != symbol) length = MIN(length, (size_t)(found - symbol));
    }
    /* Nested functions and Fortran's contained procedures are numbered: "step.3". */
    size_t digits = length;
    while (digits > 0 && g_ascii_isdigit(symbol[digits - 1])) digits--;
    if (digits > 1 && digits < length && symbol[digits - 1] == '.') length = digits - 1;
    return g_strndup(symbol, length);
}

char *source_name(const char *stem) {
    const char *in_module = strstr(stem, "_MOD_");
    if (in_module && g_str_has_prefix(stem, "__") && in_module > stem + 2) /* gfortran */
        return g_strdup_printf("%.*s::%s", (int)(in_module - stem - 2), stem + 2, in_module + 5);
    char *demangled = cplus_demangle(stem, DMGL_AUTO | DMGL_ANSI);
    char *name = g_strdup(demangled ? demangled : stem);
    free(demangled);
    return name;
}
