#pragma once

typedef void Awkward(void (*callback)(void), long count);

Awkward page_aligned, sp_in_slot, silent_table, short_table, unsaid_save, probed, switched,
    tail_calling, opaque;

#define UNWINDABLE_AWKWARDS                                                                        \
    page_aligned, sp_in_slot, silent_table, short_table, unsaid_save, probed, switched, tail_calling
