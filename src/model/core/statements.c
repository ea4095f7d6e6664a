#include "model/core/statements.h"

static const ProfilePlace *outermost_of(const Profile *profile, uint32_t index) {
    const ProfilePlace *place = profile_place_at(profile, index);
    while (place->caller) place = profile_place_at(profile, place->caller);
    return place;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_INLINE_DEPTH deep
static uint32_t with_outermost(Profile *profile, uint32_t index, uint32_t outermost) {
    ProfilePlace place = *profile_place_at(profile, index);
    if (!place.caller) return outermost;
    place.caller = with_outermost(profile, place.caller, outermost);
    return profile_place(profile, place);
}

/* A compiled statement's first instruction has its first line. Without the text, only that is sure.
 */
static void correct_code(Profile *profile, ProfileCode *code, const Language *language) {
    if (code->rows->len == 0) return;
    const ProfilePlace first = *outermost_of(profile, AT(code->rows, CodeRow, 0)->place);
    if (!first.line ||
        g_strcmp0(profile_function_name(profile, first.function), language->script_name) != 0)
        return;
    const ProfileFile *file = AT(profile->files, ProfileFile, first.file);
    if (language->is_library(file->path)) return;
    const uint32_t count = first.line <= file->line_count
                               ? language->statement_lines(file->lines + first.line - 1)
                               : 1;
    for (unsigned i = 0; i < code->rows->len; i++) {
        uint32_t *place = &AT(code->rows, CodeRow, i)->place;
        const ProfilePlace *outer = outermost_of(profile, *place);
        if (outer->function == first.function && (outer->file == first.file || !outer->line) &&
            (outer->line < first.line || outer->line - first.line >= count))
            *place = with_outermost(profile, *place, first.own);
    }
}

void statements_correct_lines(Profile *profile) {
    for (unsigned i = 0; i < profile->modules->len; i++) {
        const ProfileModule *module = AT(profile->modules, ProfileModule, i);
        if (!module_has_language_code(module) || !module->language->statement_lines) continue;
        for (unsigned j = 0; j < module->code->len; j++)
            correct_code(profile, AT(module->code, ProfileCode, j), module->language);
    }
}
