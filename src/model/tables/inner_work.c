#include "model/tables/inner_work.h"

#include "code/names/routine_names.h"

InnerWork inner_work_new(const Profile *profile) {
    return (InnerWork){profile, g_new0(const char *, profile->functions->len + 1),
                       ARRAY_OF(const char *)};
}

void inner_work_clear(InnerWork *inner) {
    g_free((gpointer)inner->routine_of);
    g_array_unref(inner->names);
}

/* A Fortran routine with debug information goes by its name in the source. */
static const char *routine_of(InnerWork *inner, uint32_t function) {
    if (inner->routine_of[function]) return inner->routine_of[function];
    const char *name = profile_function_name(inner->profile, (int32_t)function);
    g_autofree char *symbol = g_strconcat(name, "_", NULL);
    RoutineSymbol known;
    g_autofree char *routine = recognise_symbol(name, &known) || recognise_symbol(symbol, &known)
                                   ? routine_name(known.routine, known.precision)
                                   : NULL;
    return inner->routine_of[function] = routine ? g_intern_string(routine) : "";
}

/* Innermost first. */
static void add_names(InnerWork *inner, uint32_t stack) {
    const Profile *profile = inner->profile;
    for (; stack; stack = AT(profile->stacks, ProfileStack, stack)->parent) {
        const uint32_t location =
            profile_outermost(profile, AT(profile->stacks, ProfileStack, stack)->location);
        const char *name =
            routine_of(inner, AT(profile->locations, ProfileLocation, location)->function);
        if (*name) g_array_append_val(inner->names, name);
    }
}

static OpRow *row_named(const GPtrArray *rows, const char *name) {
    for (unsigned i = 0; i < rows->len; i++)
        if (g_str_equal(((OpRow *)rows->pdata[i])->operation->name, name)) return rows->pdata[i];
    return NULL;
}

void inner_work_add(InnerWork *inner, OpRow *outermost, const Sample *sample, double part,
                    const Measured *work) {
    if (!outermost->inner->len) return;
    g_array_set_size(inner->names, 0);
    add_names(inner, sample->stack);
    add_names(inner, sample->served);
    OpRow *row = outermost;
    for (unsigned i = inner->names->len; i-- > 0;) {
        const char *name = *AT(inner->names, const char *, i);
        /* An interface that passes a call on has the name of the routine that it calls. */
        OpRow *called =
            g_str_equal(name, row->operation->name) ? NULL : row_named(row->inner, name);
        if (!called) continue;
        row = called;
        measured_add(&row->measured, work);
        if (!sample->workers) row->seen_s += part * sample->wall_s;
    }
}
