/* What an ELF relocation does, for those that compilers use in DWARF and unwind tables. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint8_t size;     /* in bytes; 0 for any other relocation */
    bool is_relative; /* to the address that it changes */
} RelocationForm;

RelocationForm relocation_form(uint32_t type);
