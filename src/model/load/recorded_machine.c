#include "model/load/recorded_machine.h"

#include <string.h>

enum { MOST_HOSTS_NAMED = 2 };

typedef struct {
    GPtrArray *runs, *hosts;
    GArray *threads;
} Group;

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

static void group_free(gpointer pointer) {
    Group *group = pointer;
    g_ptr_array_unref(group->runs);
    g_ptr_array_unref(group->hosts);
    g_array_unref(group->threads);
    g_free(group);
}

static Group *add_group(GPtrArray *groups) {
    const Group group = {g_ptr_array_new(), g_ptr_array_new(), ARRAY_OF(uint32_t)};
    g_ptr_array_add(groups, copy_of(&group, sizeof group));
    return groups->pdata[groups->len - 1];
}

static Group *group_of_kind(GPtrArray *groups, const char *kind) {
    for (unsigned i = 0; i < groups->len; i++) {
        Group *group = groups->pdata[i];
        if (g_strcmp0(((const ProfileRun *)group->runs->pdata[0])->machine_kind, kind) == 0)
            return group;
    }
    return add_group(groups);
}

/* Those that have threads, or else the first. A host that no run names joins the first. */
static GPtrArray *group_by_kind(const Profile *profile, const GArray *threads) {
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) of_host = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < profile->runs->len; i++) {
        ProfileRun *run = AT(profile->runs, ProfileRun, i);
        Group *group = g_hash_table_lookup(of_host, run->host);
        if (!group) group = group_of_kind(groups, run->machine_kind);
        g_hash_table_insert(of_host, (gpointer)run->host, group);
        g_ptr_array_add(group->runs, run);
    }
    if (!groups->len) add_group(groups);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < threads->len; i++) {
        gpointer host = (gpointer)profile_process_of(profile, *AT(threads, uint32_t, i))->host;
        Group *group = g_hash_table_lookup(of_host, host);
        if (!group) group = groups->pdata[0];
        g_array_append_vals(group->threads, AT(threads, uint32_t, i), 1);
        if (g_hash_table_add(seen, host)) g_ptr_array_add(group->hosts, host);
    }
    for (unsigned i = groups->len; i-- > 0 && groups->len > 1;)
        if (!((const Group *)groups->pdata[i])->threads->len) g_ptr_array_remove_index(groups, i);
    return groups;
}

static char *describe_hosts(const GPtrArray *hosts) {
    GString *text = g_string_new("");
    for (unsigned i = 0; i < MIN(hosts->len, MOST_HOSTS_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)hosts->pdata[i]);
    if (hosts->len > MOST_HOSTS_NAMED)
        g_string_append_printf(text, " and %u more", hosts->len - MOST_HOSTS_NAMED);
    return g_string_free(text, false);
}

static void host_kind_clear(gpointer pointer) {
    HostKind *kind = pointer;
    g_free(kind->hosts);
    g_array_unref(kind->threads);
    g_free(kind->machine);
}

GArray *profile_find_machines(Profile *profile, GArray *threads, const char *path, GError **error) {
    g_autoptr(GPtrArray) groups = group_by_kind(profile, threads);
    g_autoptr(GArray) kinds = ARRAY_OF(HostKind);
    g_array_set_clear_func(kinds, host_kind_clear);
    for (unsigned i = 0; i < (path ? 1 : groups->len); i++) {
        const Group *group = groups->pdata[i];
        g_autofree MachineFacts *found = g_new0(MachineFacts, 1);
        if (path && !machine_load(path, found, error)) return NULL;
        if (path && groups->len > 1)
            profile_warn(profile,
                         "These runs were on different kinds of machine, and --machine gives all "
                         "of them the roofs of %s. Without it, each has its own.",
                         found->cpu);
        const bool is_known = path || from_recording(profile, group->runs, found) ||
                              from_saved(profile, group->runs, found);
        const HostKind kind = {describe_hosts(group->hosts),
                               g_array_ref(path ? threads : group->threads),
                               is_known ? g_steal_pointer(&found) : NULL};
        g_array_append_val(kinds, kind);
    }
    return g_steal_pointer(&kinds);
}
