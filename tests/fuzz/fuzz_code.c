/* Machine code, given to every analysis. The first three bytes choose where it lies, where its
   function starts, and an address to ask about. */
#include "fuzz.h"

#include "code/isa/analysis.h"
#include "code/isa/listing.h"

static bool has_odd_address(Target target, void *context) {
    (void)context;
    return target.address & 1;
}

/* Takes over `items`, whose addresses must be in order within `range`. */
static void check_order(GArray *items, Range range) {
    for (unsigned i = 0; i < items->len; i++) {
        const uint64_t address =
            *(const uint64_t *)(items->data + (size_t)i * g_array_get_element_size(items));
        g_assert_true(address >= range.start && address <= range.end);
        range.start = address;
    }
    g_array_unref(items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { CHOICES = 3 };
    static const uint64_t bases[] = {0x401000, 0, 0x7fffffffe000};
    if (size <= CHOICES) return 0;
    const uint64_t base = bases[data[0] % G_N_ELEMENTS(bases)];
    const Code code = {{base, base + size - CHOICES}, data + CHOICES};
    const Range function = {base + data[1] % (size - CHOICES), code.range.end};
    const uint64_t address = function.start + data[2] % (function.end - function.start);

    check_order(analyse_from_entry(&code, function), function);
    analyse_to_return(&code, function, data[0] & 4 ? address + 1 : address | SITE_INTERRUPTED);
    g_autoptr(GArray) starts = g_array_append_val(ARRAY_OF(uint64_t), address);
    check_order(discover_functions(&code, function, starts), function);
    g_array_unref(function_exits(&code, function));
    Target targets[MAX_CALL_READINGS];
    g_assert_cmpuint(calls_before(&code, address + 1, targets), <=, MAX_CALL_READINGS);

    const Range stub = stub_around(function, data[0] >> 3, address);
    stub_pointer(&code, stub);
    stub_rule(&code, stub, address);
    is_signal_return(&code, address);
    is_spinning(&code, address, has_odd_address, NULL);
    plan_detour(&code, function, &(Detour){0});
    check_order(decode_all(&code), code.range);
    g_free(disassemble(&code, address));
    return 0;
}
