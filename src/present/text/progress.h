/* A bar on standard error, if that is a terminal. */
#pragma once

/* `done` is from 0 to 1. */
void progress_show(const char *label, double done);
void progress_erase(void);
