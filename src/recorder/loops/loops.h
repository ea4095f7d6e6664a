/* The recorder's side of counting one process's loops. Every function takes NULL for `loops`, which
   is what a process has that is not counted. */
#pragma once

#include "abi/copies.h"
#include "abi/ring.h"
#include "abi/rule_cache.h"
#include "recorder/streams/stack_writer.h"

typedef struct Loops Loops;

typedef struct {
    CountingMode mode;
    CopyHeader *header;
    StreamWriter *stream;
    StackWriter *stacks;
    AddressSpace *addresses;
    const RuleCache *rules;
    int memory_fd;
    uint64_t start_ns; /* recorded times count from here */
} LoopSettings;

/* NULL for COUNTING_OFF. What the settings point at must outlive it. */
Loops *loops_new(const LoopSettings *settings);
/* Writes what remains, and frees. */
void loops_close(Loops *loops);

/* Makes what has been counted so far survive the recorder. Returns how many loops it wrote. */
unsigned loops_flush(Loops *loops);

/* `innermost` is where a thread was running. */
void loops_on_sample(Loops *loops, Site innermost);
void loops_on_request(Loops *loops, const CopyRequest *request);
/* `thread` is the id of the one that it is from. These give false for a damaged message. */
bool loops_on_burst(Loops *loops, const RingMessage *message, uint64_t thread);
bool loops_on_snapshot(Loops *loops, const RingMessage *message);
void loops_on_thread_end(Loops *loops, uint32_t tid);

/* The program's own pc for a thread that is blocked at `pc`. */
uint64_t loops_original_pc(const Loops *loops, uint64_t pc);
