/* Measures the machine that this process runs on. */
#pragma once

#include "machine/allowance.h"
#include "machine/machine.h"

/* Repeats the experiments for `budget_s`, or runs each once if that takes longer. `progress` gets
   the share that is done. */
bool machine_measure(MachineFacts *machine, double budget_s, void (*progress)(double done),
                     GError **error);

/* Gives the curves their working sets, from the reported caches and the thread count. */
bool machine_plan_curves(MachineFacts *machine, Allowance allowance, GError **error);
