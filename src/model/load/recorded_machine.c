#include "model/load/recorded_machine.h"

#include <string.h>

static bool from_recording(Profile *profile, MachineFacts *machine) {
    for (unsigned i = 0; i < profile->runs->len; i++) {
        const char *text = AT(profile->runs, ProfileRun, i)->machine_json;
        if (!text || !*text) continue;
        json_auto_t *object = json_loads(text, 0, NULL);
        g_autoptr(GError) cause = NULL;
        if (machine_from_json(object, machine, &cause)) return true;
        profile_warn(profile, "The machine's measurement in the recording is unusable: %s.",
                     cause->message);
    }
    return false;
}

/* NULL if unknown. A program that worked alone says only which host it ran on. */
static char *saved_path_for(const Profile *profile) {
    g_autofree char *own = machine_saved_path();
    const char *kind = profile->runs->len ? AT(profile->runs, ProfileRun, 0)->machine_kind : NULL;
    if (kind) {
        g_autofree char *folder = g_path_get_dirname(own);
        return strchr(kind, '/') ? NULL : g_build_filename(folder, kind, NULL);
    }
    const bool ran_here =
        profile->processes->len &&
        g_strcmp0(AT(profile->processes, ProfileProcess, 0)->host, g_get_host_name()) == 0;
    return ran_here ? g_steal_pointer(&own) : NULL;
}

static bool from_saved(const Profile *profile, MachineFacts *machine) {
    g_autofree char *path = saved_path_for(profile);
    return path && machine_load(path, machine, NULL);
}

static bool has_several_kinds(const Profile *profile) {
    for (unsigned i = 1; i < profile->runs->len; i++)
        if (g_strcmp0(AT(profile->runs, ProfileRun, i)->machine_kind,
                      AT(profile->runs, ProfileRun, 0)->machine_kind) != 0)
            return true;
    return false;
}

bool profile_find_machine(Profile *profile, const char *path, MachineFacts **machine,
                          GError **error) {
    g_autofree MachineFacts *found = g_new0(MachineFacts, 1);
    if (path && !machine_load(path, found, error)) return false;
    if (!path && !from_recording(profile, found) && !from_saved(profile, found)) return true;
    if (has_several_kinds(profile))
        profile_warn(profile,
                     "These runs were on different kinds of machine, and all roofs are those of "
                     "one: %s.",
                     found->cpu);
    *machine = g_steal_pointer(&found);
    return true;
}
