/* A process's memory, as a JIT compiler may have left it. It is read once as an object file, and
   once as a list of them that starts at its first byte. */
#include "fuzz.h"

#include "code/elf/debug_info.h"
#include "code/languages/jit_list.h"
#include "code/languages/language.h"
#include "code/unwind/module.h"

#include <string.h>

enum { BASE = 0x10000, MOST_SITES = 64 };

static bool read_input(void *memory, uint64_t address, void *bytes, size_t size) {
    size_t whole = 0;
    const uint8_t *start = g_bytes_get_data(memory, &whole);
    if (address - BASE > whole || size > whole - (address - BASE)) return false;
    memcpy(bytes, start + (address - BASE), size);
    return true;
}

static void ask_about(Module *module, DebugInfo *debug_info, uint64_t address) {
    SiteInfo *info = module_site(module, address | SITE_INTERRUPTED);
    if (!info || !info->function) return;
    for (RuleSource source = 0; source < RULE_SOURCES; source++) site_rule(info, source);
    g_autofree char *name = function_name(info->function);
    g_free(julia_language.tidy_name(name));
    if (debug_info) g_array_unref(debug_info_places(debug_info, info->function->range, name));
}

static void try_object(GBytes *object, GBytes *memory) {
    uint64_t bias = 0;
    g_autoptr(GArray) code = jit_object_code(object);
    g_autoptr(GBytes) file = jit_object_link(object, read_input, memory, &bias);
    g_assert_true(!file == (code->len == 0));
    if (!file) return;
    ModuleStore *store = module_store_new();
    DebugInfo *debug_info = debug_info_open_image("linked", file);
    Module *module = module_store_generated(store, "linked", file);
    const Range range = *AT(code, Range, 0);
    const uint64_t step = (range.end - range.start) / MOST_SITES + 1;
    for (uint64_t address = range.start; address < range.end; address += step)
        ask_about(module, debug_info, address - bias);
    debug_info_free(debug_info);
    module_store_free(store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GBytes) memory = g_bytes_new(data, size);
    try_object(memory, memory);
    JitList *list = jit_list_new(read_input, memory);
    jit_list_add_descriptor(list, BASE);
    jit_list_update(list);
    const JitObject *found = jit_list_find(list, BASE);
    if (found) try_object(found->contents, memory);
    jit_list_free(list);
    return 0;
}
