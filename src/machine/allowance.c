#include "machine/allowance.h"

#include <math.h>
#include <string.h>

static char *read_text(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* "max", -1 and a missing file all mean that there is no limit. */
static double limit_in(const char *text) {
    const double number = g_ascii_strtod(text, NULL);
    return number > 0 ? number : INFINITY;
}

static double read_limit(const char *folder, const char *name) {
    g_autofree char *text = read_text(folder, name);
    return limit_in(text);
}

static void limit_cpus(Allowance *allowance, double quota, double period) {
    if (isfinite(period)) allowance->cpus = fmin(allowance->cpus, quota / period);
}

static void apply_group(Allowance *allowance, const char *folder) {
    g_autofree char *quota_and_period = read_text(folder, "cpu.max");
    limit_cpus(allowance, limit_in(quota_and_period),
               limit_in(quota_and_period + strcspn(quota_and_period, " ")));
    limit_cpus(allowance, read_limit(folder, "cpu.cfs_quota_us"),
               read_limit(folder, "cpu.cfs_period_us"));
    static const char *const names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        allowance->memory_bytes = fmin(allowance->memory_bytes, read_limit(folder, names[i]));
}

/* Every ancestor's limit holds too. A container may see only the top of the path. */
static void apply_ancestry(Allowance *allowance, const char *mount, char *group) {
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(mount, group, NULL);
        apply_group(allowance, folder);
    }
}

static double available_bytes(const char *root) {
    static const char label[] = "MemAvailable:";
    g_autofree char *text = read_text(root, "proc/meminfo");
    const char *line = strstr(text, label);
    return line ? 1024 * limit_in(line + strlen(label)) : INFINITY;
}

Allowance allowance_read(const char *root) {
    Allowance allowance = {INFINITY, available_bytes(root)};
    g_autofree char *text = read_text(root, "proc/self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        /* NUMBER:CONTROLLERS:PATH. Version 2 names no controllers. */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3) continue;
        g_autofree char *mount = g_build_filename(root, "sys/fs/cgroup", fields[1], NULL);
        apply_ancestry(&allowance, mount, fields[2]);
    }
    return allowance;
}
