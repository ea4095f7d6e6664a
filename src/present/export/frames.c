/* What the exports of stacks share. */
#include "present/export/export.h"

#include "present/wording/phrases.h"

#include <math.h>

int64_t export_ns(double seconds) {
    return (int64_t)fmax(fmin(round(seconds * 1e9), 4e18), -4e18);
}

uint64_t export_address(const Selection *selection, uint32_t location) {
    const ProfileLocation *at = AT(selection->profile->locations, ProfileLocation, location);
    return selection->query->by_address && at->address ? at->address - at->is_return : 0;
}

uint32_t export_thread_frame(Profile *profile, uint32_t thread) {
    g_autofree char *name = describe_thread(profile, thread);
    return profile_marker(profile, name);
}
