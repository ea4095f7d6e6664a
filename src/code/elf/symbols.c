#include "code/elf/symbols.h"

#include "code/elf/names.h"

#include <string.h>

GArray *symbols_load(Dwfl_Module *module) {
    GArray *symbols = ARRAY_OF(Symbol);
    const char *file = NULL;
    const int count = dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        GElf_Sym raw;
        GElf_Addr address = 0;
        GElf_Word section = 0;
        const char *name = dwfl_module_getsym_info(module, i, &raw, &address, &section, NULL, NULL);
        if (!name) continue;
        const uint8_t type = GELF_ST_TYPE(raw.st_info);
        const uint8_t binding = GELF_ST_BIND(raw.st_info);
        if (type == STT_FILE) file = name;
        if (!*name || section == SHN_UNDEF || raw.st_shndx == SHN_ABS ||
            (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
            continue;
        const Symbol symbol = {{address, address + raw.st_size},
                               name,
                               binding == STB_LOCAL ? file : NULL,
                               type,
                               binding};
        g_array_append_val(symbols, symbol);
    }
    sort_by_address(symbols);
    return symbols;
}

/* Lower is better: `read` before `__read`, and before `__GI___libc_read`. */
static uint64_t name_penalty(const Symbol *symbol) {
    return (uint64_t)(symbol->type == STT_NOTYPE) << 48 | strspn(symbol->name, "_") << 32 |
           (uint64_t)(symbol->binding == STB_LOCAL) << 24 | strcspn(symbol->name, "@");
}

const Symbol *symbols_starting_at(const GArray *symbols, uint64_t address) {
    const Symbol *best = NULL;
    for (unsigned i = count_up_to(symbols, address); i-- > 0;) {
        const Symbol *symbol = AT(symbols, Symbol, i);
        if (symbol->range.start != address) break;
        if (!best || name_penalty(symbol) <= name_penalty(best)) best = symbol;
    }
    return best;
}

bool symbols_include(const GArray *symbols, uint64_t address, const char *name) {
    const size_t length = strlen(name);
    for (unsigned i = count_up_to(symbols, address); i-- > 0;) {
        const Symbol *symbol = AT(symbols, Symbol, i);
        if (symbol->range.start != address) break;
        if (strcspn(symbol->name, "@") == length && strncmp(symbol->name, name, length) == 0)
            return true;
    }
    return false;
}

const char *symbols_scope(const GArray *symbols, const Symbol *symbol) {
    if (!symbol->file) return "";
    g_autofree char *stem = symbol_stem(symbol->name);
    if (strcmp(stem, symbol->name) == 0) return symbol->file;
    /* A clone is local even when its original is not. */
    const char *scope = symbol->file;
    for (unsigned i = 0; i < symbols->len; i++) {
        const Symbol *original = AT(symbols, Symbol, i);
        if (strcmp(original->name, stem) != 0) continue;
        if (original->file == symbol->file) return symbol->file;
        if (!original->file || !*original->file) scope = "";
    }
    return scope;
}
