/* Many an installed application is a few lines of main around a library of its own. */
#pragma once

#include "model/core/profile.h"

/* Marks such a library, so that views count its functions as the user's. Call it once locations
   have their places. */
void application_find(Profile *profile);
