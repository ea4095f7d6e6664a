/* The machine code of sampled functions, with the time at each instruction. */
#pragma once

#include "code/isa/listing.h"
#include "model/select/selection.h"

enum { NO_INSTRUCTION = -1 };

typedef struct {
    Decoded decoded;
    uint32_t place;
    uint32_t index_in_block; /* 0 at the start of a basic block */
    int32_t entered_from;    /* the jump or branch that most likely leads here, or NO_INSTRUCTION */
    int32_t callee;          /* the function that took the most time under it, or NO_FUNCTION */
    Tally own;               /* the thread was running and about to execute it */
    Tally beneath;           /* in what it calls, or in the kernel */
    double callee_s;
    uint32_t last_path; /* plus 1 */
} Listed;

/* From a branch's target down to the branch, as indices of instructions. */
typedef struct {
    uint32_t first, last;
    uint32_t depth; /* how many loops lie around it */
} Loop;

typedef struct {
    const ProfileCode *source;
    Code code;
    uint32_t function; /* the one that was compiled, not any inlined into it */
    GArray *instructions;
    GArray *loops; /* outer ones first */
} Listing;

/* A Listing for each function with samples on its lines. The selection must keep lines apart. If it
   keeps addresses apart too, `beneath` is filled in, and every sampled function is listed. */
GPtrArray *listings_build(const Selection *selection);

typedef struct {
    Delay delay;
    int32_t instruction;
} Suspect;

enum { LEAST_SUSPECT_SAMPLES = 5 }; /* at an instruction, for its suspect to be shown */

/* A timer's interrupt waits for the instruction in progress, so its sample lands after the slow
   one. Returns the likely cause of the samples at instruction `index`. */
Suspect listing_suspect(const Listing *listing, uint32_t index);
