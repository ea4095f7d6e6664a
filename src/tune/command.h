/* A user's command as a subject. */
#pragma once

#include "tune/subject.h"

/* Whether "{name}" is anywhere in `words`. */
bool command_has_place_for(char *const *words, const char *name);

/* The value replaces each "{name}". With a `region` pattern, the time is that of the regions that
   it matches, and not the process's. NULL on failure. */
Subject *command_subject_new(char *const *words, const char *name, const char *region,
                             GError **error);
