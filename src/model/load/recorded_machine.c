#include "model/load/recorded_machine.h"

#include <string.h>

/* Those on the hosts of the chosen processes, or all if none says that it was. */
static GPtrArray *runs_of(const Profile *profile, const GArray *processes) {
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < processes->len; i++)
        g_hash_table_add(
            hosts,
            (gpointer)AT(profile->processes, ProfileProcess, *AT(processes, uint32_t, i))->host);
    GPtrArray *runs = g_ptr_array_new();
    for (int takes_all = 0; takes_all <= 1 && !runs->len; takes_all++)
        for (unsigned i = 0; i < profile->runs->len; i++) {
            ProfileRun *run = AT(profile->runs, ProfileRun, i);
            if (takes_all || g_hash_table_contains(hosts, run->host)) g_ptr_array_add(runs, run);
        }
    return runs;
}

static bool from_recording(Profile *profile, const GPtrArray *runs, MachineFacts *machine) {
    for (unsigned i = 0; i < runs->len; i++) {
        const char *text = ((const ProfileRun *)runs->pdata[i])->machine_json;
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
static char *saved_path_for(const Profile *profile, const GPtrArray *runs) {
    g_autofree char *own = machine_saved_path();
    const char *kind = runs->len ? ((const ProfileRun *)runs->pdata[0])->machine_kind : NULL;
    if (kind) {
        g_autofree char *folder = g_path_get_dirname(own);
        return strchr(kind, '/') ? NULL : g_build_filename(folder, kind, NULL);
    }
    const bool ran_here =
        profile->processes->len &&
        g_strcmp0(AT(profile->processes, ProfileProcess, 0)->host, g_get_host_name()) == 0;
    return ran_here ? g_steal_pointer(&own) : NULL;
}

static bool from_saved(const Profile *profile, const GPtrArray *runs, MachineFacts *machine) {
    g_autofree char *path = saved_path_for(profile, runs);
    return path && machine_load(path, machine, NULL);
}

static bool has_several_kinds(const GPtrArray *runs) {
    for (unsigned i = 1; i < runs->len; i++)
        if (g_strcmp0(((const ProfileRun *)runs->pdata[i])->machine_kind,
                      ((const ProfileRun *)runs->pdata[0])->machine_kind) != 0)
            return true;
    return false;
}

bool profile_find_machine(Profile *profile, const GArray *processes, const char *path,
                          MachineFacts **machine, GError **error) {
    g_autoptr(GPtrArray) runs = runs_of(profile, processes);
    g_autofree MachineFacts *found = g_new0(MachineFacts, 1);
    if (path && !machine_load(path, found, error)) return false;
    if (!path && !from_recording(profile, runs, found) && !from_saved(profile, runs, found))
        return true;
    if (has_several_kinds(runs))
        profile_warn(profile,
                     "These runs were on different kinds of machine, and all roofs are those of "
                     "one: %s. For a host's own roofs, choose its ranks with --rank.",
                     found->cpu);
    *machine = g_steal_pointer(&found);
    return true;
}
