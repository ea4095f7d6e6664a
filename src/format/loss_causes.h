/* The words for LossCauses, which both the recorder and a report give. */
#pragma once

#include <stdint.h>

/* What went wrong and what to do, as whole sentences, each after a space. The caller frees it. */
char *loss_causes_explain(uint64_t causes);
