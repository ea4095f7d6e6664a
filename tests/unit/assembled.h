/* ASSEMBLED("addsd %xmm1, %xmm0; ret") is the Code that the assembler makes of that, inside any
   function. It lies at ASSEMBLED_AT, and is only data. */
#pragma once

#include "code/isa/code.h"

enum { ASSEMBLED_AT = 0x1000 };

#define ASSEMBLED(text) ASSEMBLED_NUMBER(text, __COUNTER__)
#define ASSEMBLED_NUMBER(text, number) ASSEMBLED_NAMES(text, number)
#define ASSEMBLED_NAMES(text, n)                                                                   \
    ({                                                                                             \
        extern const uint8_t assembled_##n[], assembled_end_##n[];                                 \
        __asm__(".ifndef assembled_" #n "\n.pushsection .rodata\nassembled_" #n ": " text          \
                "\nassembled_end_" #n ":\n.popsection\n.endif");                                   \
        (Code){{ASSEMBLED_AT,                                                                      \
                ASSEMBLED_AT + (uintptr_t)assembled_end_##n - (uintptr_t)assembled_##n},           \
               assembled_##n};                                                                     \
    })
