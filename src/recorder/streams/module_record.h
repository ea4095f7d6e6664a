/* A module's record, which the streams of processes and the stream of code both hold. */
#pragma once

#include "code/unwind/module.h"
#include "format/writer.h"

/* Defines the stream's next module. */
void write_module(StreamWriter *stream, const Module *module, uint64_t flags);
