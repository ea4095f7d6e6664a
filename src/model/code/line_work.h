/* The measured work of instructions and lines. A sample lands near the instruction that does the
   work, not on it. So a loop's work is divided by how often its instructions were counted, and only
   what a line calls comes from samples. */
#pragma once

#include "model/select/selection.h"

typedef struct {
    double flops, bytes;
} WorkAmount;

typedef struct {
    WorkAmount total, self; /* as its total and self time */
    Tally calls;            /* the samples in what it calls */
    uint32_t loop;          /* that has the most of its instructions' flops, or 0 */
} LineWork;

typedef struct LineWorks LineWorks;

typedef enum { LINES_OF_FUNCTIONS, LINES_OF_FILES /* whatever function is on them */ } LineKey;

/* The selection must keep lines apart, and outlive this. */
LineWorks *line_works_new(const Selection *selection, LineKey key);
void line_works_free(LineWorks *works);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineWorks, line_works_free)

/* All 0 where nothing was measured. */
LineWork line_work_at(const LineWorks *works, const ProfilePlace *place);
WorkAmount instruction_work_at(const LineWorks *works, const ProfileCode *code, uint64_t address);

/* A line has a rate of its own only if nearly all of its time is in what it calls. */
MeasuredRate line_work_rate(const Selection *selection, const LineWork *work, const Tally *total);

/* For each second of one thread's CPU time. Unknown for code outside loops. */
MeasuredRate loop_rate(const Selection *selection, uint32_t loop);
