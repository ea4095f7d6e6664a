/* What `flopwatch tune` prints. docs/tune.md lists the keys of its JSON. */
#pragma once

#include "present/wording/terminal.h"
#include "tune/tune.h"

#include <jansson.h>

void tuning_print(const Tuning *tuning, Terminal *terminal);

/* Everything: the curve, the recommendation, and the sentences of the text. */
json_t *tuning_to_json(const Tuning *tuning);

/* tune_phrases.c. The caller frees each result. */

/* Sentences: the recommendation, and then what it rests on. None if no run worked. */
GPtrArray *tuning_advice(const Tuning *tuning);

/* Sentences about values that were left out, and a search that was cut short. */
GPtrArray *tuning_warnings(const Tuning *tuning);
