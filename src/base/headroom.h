/* What the recorder's limits leave it of address space and descriptors. A batch system sets them
   for the program, and they hold for us too. Asking first lets the recorder do without a process or
   a file, and say so, where a failed allocation would end it. Any thread may ask. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Raises this process's soft limits to the hard ones. Until then there is room for everything. */
void headroom_start(void);

/* Whether so many more bytes can be mapped or allocated, with enough left for the heap. */
bool memory_has_room(uint64_t bytes);
/* Whether so much shared memory would also leave an eighth of the limit, for files yet to be read.
 */
bool memory_is_spare(uint64_t bytes);
/* Whether it is `ulimit -d`, and not `ulimit -v`, that leaves none spare. */
bool memory_is_short_of_data(void);

/* Each new descriptor is the lowest that is free, so its number says how many are taken. */

/* Whether it may be kept merely to save opening it again. */
bool descriptor_is_spare(int fd);
/* Whether it may be kept for a process's life. */
bool descriptor_may_serve_process(int fd);
/* Whether so many more can be kept, with enough left for files that are opened for a moment. */
bool descriptors_have_room(int count);

/* The files that there was no room to read. */
typedef struct {
    unsigned count;
    const char *first_path;
    int cause; /* the first's: ENOMEM or EMFILE */
} Shortage;

/* `path` must last. */
void shortage_add(Shortage *shortage, const char *path, int cause);
/* Such as "/lib/a.so and 2 more files". The caller frees it. */
char *shortage_files(const Shortage *shortage);

/* The limit to raise for ENOMEM or EMFILE, such as "`ulimit -v`". Async-signal-safe. */
const char *headroom_limit_name(int cause);
