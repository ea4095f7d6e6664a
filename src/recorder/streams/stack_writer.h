/* Writes each stack, and the functions and modules in it, to a stream once. */
#pragma once

#include "code/languages/runtimes.h"
#include "recorder/streams/describer.h"

typedef struct StackWriter StackWriter;

/* A thread's previous stack. The next one mostly repeats it, and only the rest needs work. */
typedef struct {
    GArray *sites;      /* outermost first */
    GArray *ids;        /* the stack that ends at each site */
    unsigned inherited; /* how many of the sites a marker stands for */
    Ending ending;
    uint64_t space_version;
} LastStack;

/* Frames in our own runtime are left out. */
StackWriter *stack_writer_new(StreamWriter *stream, AddressSpace *space, Runtimes *runtimes,
                              Describer *describer);
void stack_writer_free(StackWriter *writer);

LastStack last_stack_new(void);
void last_stack_clear(LastStack *last);
void last_stack_copy(LastStack *to, const LastStack *from);
void last_stack_forget(LastStack *last);

/* Cuts `kept` down to the callers that it shares with `other`. Where they part at two places in one
   function, it keeps that function, at its first instruction. */
void stack_writer_keep_common(StackWriter *writer, LastStack *kept, const LastStack *other);

/* How many of the outermost `sites` (innermost first) are those of the last stack. */
unsigned last_stack_shared(const LastStack *last, const AddressSpace *space, const GArray *sites,
                           Ending ending);

/* The same for `sites` that have no interpreter's frames among them yet. */
unsigned last_stack_shared_natives(const LastStack *last, const AddressSpace *space,
                                   const GArray *sites, Ending ending);

/* `sites` are those that a forked child began with. While later stacks keep the outer ones, those
   give way to a marker: they are the parent's lines, which made the child and did not do its work.
 */
void stack_writer_inherit(StackWriter *writer, const GArray *sites);

/* Returns the stack's id, and makes it the `last`. */
uint64_t stack_writer_add(StackWriter *writer, const GArray *sites, Ending ending, LastStack *last);

/* Returns the id of the location, which it writes if it is new. */
uint64_t stack_writer_location(StackWriter *writer, Site site);

/* The same for the user's line that is nearest to a library call, which may be the parent's. */
uint64_t stack_writer_caller(StackWriter *writer, Site site);

/* The same for an instruction of a module that need no longer be mapped. */
uint64_t stack_writer_instruction(StackWriter *writer, Module *module, uint64_t address);

/* Returns the id of a stack that ends in a marker, below `callers` if that is not NULL. `name` must
   be a constant. */
uint64_t stack_writer_marker(StackWriter *writer, const LastStack *callers, const char *name);

/* The Modules that it has written. The caller frees the list. */
GList *stack_writer_modules(const StackWriter *writer);

bool stack_writer_is_ours(StackWriter *writer, Site site);
