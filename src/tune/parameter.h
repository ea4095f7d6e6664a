/* What --param names: NAME=ITEM,ITEM,... An item is N, LOW:HIGH, LOW:HIGH:STEP or LOW:HIGH:xFACTOR.
 */
#pragma once

#include "base/base.h"

enum { MAX_VALUES = 1024 };

typedef struct {
    char *name;
    GArray *values; /* int64_t, ascending, each once */
} Parameter;

bool parameter_parse(const char *text, Parameter *parameter, GError **error);
void parameter_clear(Parameter *parameter);

/* Its index, whether it was there or not. */
unsigned parameter_add(Parameter *parameter, int64_t value);

/* Within what JSON's readers hold exactly. */
bool parse_value(const char *text, int64_t *value);
