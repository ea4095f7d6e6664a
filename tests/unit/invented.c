#include "invented.h"

#include <string.h>

static uint32_t invent_stack(Profile *profile, const char *frames) {
    g_auto(GStrv) names = g_strsplit(frames, ";", -1);
    uint32_t stack = 0;
    for (char **name = names; *name; name++) {
        char *library = strchr(*name, '@');
        if (library) *library++ = '\0';
        const uint32_t module = library ? profile_module(profile, library, "", 0)
                                        : profile_module(profile, "/app", "", MODULE_IS_PROGRAM);
        char *address = strchr(*name, '+');
        if (address) *address++ = '\0';
        const ProfileLocation location = {.function = profile_function(profile, module, *name, ""),
                                          .address =
                                              address ? g_ascii_strtoull(address, NULL, 10) : 0};
        stack = **name == '?' ? profile_broken_root(profile, STACK_NO_RULE)
                              : profile_stack(profile, stack, profile_location(profile, location));
    }
    return stack;
}

void invent_samples(Profile *profile, const char *frames, unsigned count, ThreadState state) {
    if (profile->threads->len == 0) {
        g_array_append_vals(profile->processes,
                            &(ProfileProcess){.host = "", .boot_id = "", .rank = -1, .name = "app"},
                            1);
        g_array_append_vals(profile->threads, &(ProfileThread){.name = "app"}, 1);
    }
    Sample sample = {.wall_s = 0.01,
                     .cpu_s = state == STATE_BLOCKED ? 0 : 0.01,
                     .stack = invent_stack(profile, frames),
                     .draws = 1,
                     .state = (uint8_t)state};
    for (unsigned i = 0; i < count; i++) {
        sample.time_s = 0.01 * (profile->samples->len + 1);
        g_array_append_val(profile->samples, sample);
    }
    AT(profile->threads, ProfileThread, 0)->sample_count = profile->samples->len;
}

Selection *select_all(Profile *profile, const Query *query) {
    g_autoptr(GArray) threads = query_threads(query, profile, NULL);
    return selection_new(profile, query, threads);
}
