#include "code/isa/relocation.h"

#include <elf.h>

RelocationForm relocation_form(uint32_t type) {
    return (RelocationForm){type == R_X86_64_64 || type == R_X86_64_PC64   ? 8
                            : type == R_X86_64_32 || type == R_X86_64_PC32 ? 4
                                                                           : 0,
                            type == R_X86_64_PC64 || type == R_X86_64_PC32};
}
