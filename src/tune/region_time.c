#include "tune/region_time.h"

#include "model/load/load.h"
#include "model/select/query.h"

/* A match inside another is part of that one's time already. */
static bool is_outermost_match(const Profile *profile, uint32_t index, const char *pattern) {
    const ProfileRegion *region = profile_region_at(profile, index);
    if (!index || !region_matches(pattern, region)) return false;
    for (uint32_t outer = region->parent; outer; outer = profile_region_at(profile, outer)->parent)
        if (region_matches(pattern, profile_region_at(profile, outer))) return false;
    return true;
}

static double longest_thread_s(const Profile *profile, const char *pattern) {
    g_autofree double *seconds = g_new0(double, profile->threads->len + 1);
    double longest_s = 0;
    for (unsigned i = 0; i < profile->processes->len; i++) {
        const ProcessRegions *regions = AT(profile->processes, ProfileProcess, i)->regions;
        for (unsigned p = 0; regions && p < regions->periods->len; p++) {
            const RegionPeriod *period = AT(regions->periods, RegionPeriod, p);
            if (!is_outermost_match(profile, period->region, pattern)) continue;
            seconds[period->thread] += period->totals.seconds;
            longest_s = MAX(longest_s, seconds[period->thread]);
        }
    }
    return longest_s;
}

static char *describe_absence(const Profile *profile, const char *pattern) {
    enum { MOST_NAMES = 8 };
    GString *text = g_string_new("");
    g_string_printf(text, "spent no time in a region called %s; it has", pattern);
    for (uint32_t i = 1; i < profile->regions->len && i <= MOST_NAMES; i++)
        g_string_append_printf(text, "%s %s", i > 1 ? "," : "",
                               profile_region_at(profile, i)->title);
    if (profile->regions->len <= 1) g_string_append(text, " none");
    if (profile->regions->len > MOST_NAMES + 1) g_string_append(text, " and more");
    return g_string_free(text, false);
}

Run region_time(const char *folder, const char *pattern) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, STREAM_SUFFIX))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    if (!paths->len)
        return (Run){RUN_UNFIT, .failure = g_strdup(
                                    "wrote no regions; mark one with FW_BEGIN and FW_END, link "
                                    "libflopwatch, and let the program end by exit or return")};
    g_ptr_array_add(paths, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(Profile) profile = profile_load((char **)paths->pdata, NULL, &cause);
    if (!profile)
        return (Run){RUN_FAILED, .failure = g_strdup_printf("wrote regions that cannot be read: %s",
                                                            cause->message)};
    if (profile->missing_ranks->len)
        return (Run){RUN_UNFIT, .failure = g_strdup("wrote regions for only some of its ranks; set "
                                                    "TMPDIR to a folder that every node shares")};
    const double seconds = longest_thread_s(profile, pattern);
    return seconds > 0 ? (Run){RUN_TIMED, .seconds = seconds}
                       : (Run){RUN_UNFIT, .failure = describe_absence(profile, pattern)};
}
