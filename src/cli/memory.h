/* The limit on the memory of a command that reads recordings. */
#pragma once

/* From now on, outgrowing the free memory, the control group's or a ulimit ends the process with
   advice and EXIT_ERROR. Otherwise the kernel would kill it, or a neighbour, without a word. */
void watch_memory(void);

/* In place of EXIT_ERROR, where the profile is only being summed up after a program's run. */
void watch_memory_set_status(int status);
