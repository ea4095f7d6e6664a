/* An FFT's shape is in the call that planned it, so plans are remembered until they are destroyed.
 */
#pragma once

#include "inprocess/hooks/thread_calls.h"

void read_plan_shape(ThreadCalls *thread, const Hook *hook, const HookFrame *frame, Shape *shape);
/* The plan that a call executes or destroys, or 0. */
uint64_t read_plan(ThreadCalls *thread, const Hook *hook, uint64_t argument);
void plans_remember(uint64_t plan, const Shape *shape);
void plans_forget(uint64_t plan);
/* Fills the sizes, options and variant. */
void plans_recall(uint64_t plan, Shape *shape);
