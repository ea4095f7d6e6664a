#include "model/core/application.h"

#include "code/names/mpi_names.h"

#include <string.h>

/* main lies beneath _start and the C library's frames: two, or before glibc 2.34 one. */
enum { DEEPEST_MAIN = 4, LEAST_PERCENT = 60 };

static uint32_t module_of(const Profile *profile, uint32_t location) {
    return profile_function_at(profile, location)->module;
}

static bool is_at_main(const Profile *profile, const ProfileStack *stack) {
    const ProfileStack *caller = AT(profile->stacks, ProfileStack, stack->parent);
    return stack->depth > 2 && stack->depth <= DEEPEST_MAIN &&
           !AT(profile->modules, ProfileModule, module_of(profile, caller->location))->is_program;
}

/* For each stack, the location that main calls if the stack never returns to the program; or -1. */
static int32_t *find_entries(const Profile *profile) {
    int32_t *entries = g_new(int32_t, profile->stacks->len);
    entries[0] = NO_LOCATION;
    for (unsigned i = 1; i < profile->stacks->len; i++) {
        const ProfileStack *stack = AT(profile->stacks, ProfileStack, i);
        const ProfileStack *parent = AT(profile->stacks, ProfileStack, stack->parent);
        const ProfileModule *own =
            AT(profile->modules, ProfileModule, module_of(profile, stack->location));
        entries[i] = own->is_program ? NO_LOCATION : entries[stack->parent];
        if (own->is_program || !is_at_main(profile, parent)) continue;
        const ProfileModule *caller =
            AT(profile->modules, ProfileModule, module_of(profile, parent->location));
        if (caller->is_program && !caller->has_debug_info) entries[i] = (int32_t)stack->location;
    }
    return entries;
}

/* Before glibc 2.34, the files have names such as libc-2.28.so. */
static bool is_part_of_libc(const char *library) {
    static const char *const stems[] = {"libc", "libm", "libpthread"};
    for (size_t i = 0; i < G_N_ELEMENTS(stems); i++)
        if (g_str_has_prefix(library, stems[i]) && strspn(library + strlen(stems[i]), ".-"))
            return true;
    return false;
}

/* A library that programs of every kind call, such as the C library, is not the application. */
static bool is_service(const Profile *profile, const Sample *sample, uint32_t entry) {
    const ProfileFunction *function = profile_function_at(profile, entry);
    const char *library = AT(profile->modules, ProfileModule, function->module)->name;
    const int32_t caller = AT(profile->operations, ProfileOperation, sample->operation)->caller;
    return is_part_of_libc(library) || spelling_of_mpi(function->name) != SPELT_AS_NO_MPI ||
           (sample->operation && caller != NO_LOCATION &&
            AT(profile->modules, ProfileModule, module_of(profile, (uint32_t)caller))->is_program);
}

void application_find(Profile *profile) {
    for (unsigned i = 0; i < profile->modules->len; i++)
        if (AT(profile->modules, ProfileModule, i)->language) return;
    g_autofree int32_t *entries = find_entries(profile);
    g_autofree double *seconds = g_new0(double, profile->modules->len);
    double all_s = 0;
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const ProfileThread *thread = AT(profile->threads, ProfileThread, i);
        for (unsigned j = 0; thread->number == 0 && j < thread->sample_count; j++) {
            const Sample *sample = AT(profile->samples, Sample, thread->first_sample + j);
            const int32_t entry = entries[sample->stack];
            all_s += sample->cpu_s;
            if (entry != NO_LOCATION && !is_service(profile, sample, (uint32_t)entry))
                seconds[module_of(profile, (uint32_t)entry)] += sample->cpu_s;
        }
    }
    for (unsigned i = 1; i < profile->modules->len; i++)
        AT(profile->modules, ProfileModule, i)->is_application =
            100 * seconds[i] > LEAST_PERCENT * all_s;
}
