#pragma once

#include "../truth.h"

#define CHECK(condition) ((condition) ? (void)0 : abort())
