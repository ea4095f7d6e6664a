#include "inprocess/sampler/runtime.h"

Runtime runtime;
