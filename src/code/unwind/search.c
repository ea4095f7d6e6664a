#include "code/unwind/search.h"

#include "abi/calling.h"

#include <string.h>

enum {
    MAX_NESTING = 4,
    MAX_WORK = 8 << 20, /* slots read: a frame of 128 MiB */
    WORK_PER_FRAME = 64,
    MAX_HINTS = 4096,
};

typedef struct {
    Site callee, caller;
    uint64_t cfa;
} Hint;

typedef struct {
    Frame caller;
    Link link;
    GArray *chain; /* sites from `caller` to the outermost frame */
} Candidate;

GHashTable *search_hints_new(void) {
    return number_table_new(g_free);
}

static void candidate_clear(void *candidate) {
    g_array_unref(((Candidate *)candidate)->chain);
}

static Link try_size(Unwinder *unwinder, const Frame *frame, Rule rule, uint64_t cfa,
                     Frame *caller) {
    rule = rule_with_frame_size(rule, (int32_t)(cfa - frame->registers[CPU_SP]));
    if (rule_step(&rule, frame, unwinder->memory, caller) != STEP_DONE) return LINK_NONE;
    const CodePoint callee = address_space_locate(unwinder->space, frame->site);
    return link_between(unwinder->space, caller->site, &callee);
}

/* A function's finished calls leave chains in its frame that lead back to itself. */
static bool passes_through(Unwinder *unwinder, const GArray *chain, const Function *function) {
    for (unsigned i = 0; i < chain->len; i++) {
        const SiteInfo *info = address_space_locate(unwinder->space, *AT(chain, Site, i)).info;
        if (info && info->function == function) return true;
    }
    return false;
}

/* Returns the sp of the outermost frame, or 0 if the candidate does not lead there. */
static uint64_t follow(Unwinder *unwinder, Candidate *candidate) {
    Unwinder trial = *unwinder;
    trial.cache = NULL;
    trial.sps = NULL;
    trial.nesting++;
    candidate->chain = ARRAY_OF(Site);
    const Ending ending = unwind(&trial, candidate->caller, candidate->chain);
    unwinder->work = trial.work + (uint64_t)WORK_PER_FRAME * candidate->chain->len;
    return ending == STACK_COMPLETE ? trial.last_sp : 0;
}

/* Gathers the words above the frame that could be its return address. False if the search had to
   stop early. If a word follows a call that names this function, and yet leads nowhere, it may be
   the true one beneath a broken stack. A less certain word above it would then skip frames, so from
   there on only certain ones count. */
static bool collect(Unwinder *unwinder, const Frame *frame, const Rule *rule, GArray *candidates) {
    const uint64_t sp = frame->registers[CPU_SP];
    const SiteInfo *info = address_space_locate(unwinder->space, frame->site).info;
    const RuleRow row = function_analysed_row(info->function, site_instruction(info->site));
    uint64_t top = row.greatest_depth ? sp + row.greatest_depth : 0;
    uint64_t word = 0;
    bool passed_certain = false;
    for (uint64_t cfa = lowest_cfa(sp, row.least_depth);
         (!top || cfa <= top) &&
         unwinder->memory->read(unwinder->memory, return_address_slot(cfa), &word);
         cfa = next_cfa(cfa)) {
        if (++unwinder->work > MAX_WORK) return false;
        if (!word || !address_space_module(unwinder->space, word)) continue;
        Candidate candidate = {0};
        candidate.link = try_size(unwinder, frame, *rule, cfa, &candidate.caller);
        if (candidate.link == LINK_NONE) continue;
        const uint64_t outermost = follow(unwinder, &candidate);
        if (!top) top = outermost;
        if (outermost &&
            (candidate.link == LINK_CERTAIN ||
             (!passed_certain && !passes_through(unwinder, candidate.chain, info->function)))) {
            g_array_append_val(candidates, candidate);
            continue;
        }
        passed_certain |= candidate.link == LINK_CERTAIN;
        candidate_clear(&candidate);
    }
    return true;
}

static bool ends_with(const GArray *chain, const GArray *tail) {
    return tail->len <= chain->len && memcmp(AT(chain, Site, chain->len - tail->len), tail->data,
                                             tail->len * sizeof(Site)) == 0;
}

/* The lowest candidate whose call names the function. Others like it must be among its own outer
   frames, as in recursion; if one is not, that is a conflict. */
static const Candidate *certain_caller(const GArray *candidates, bool *conflict) {
    const Candidate *lowest = NULL;
    for (unsigned i = 0; i < candidates->len; i++) {
        const Candidate *one = AT(candidates, Candidate, i);
        if (one->link != LINK_CERTAIN) continue;
        if (!lowest) lowest = one;
        *conflict |= !ends_with(lowest->chain, one->chain);
    }
    return lowest;
}

/* Without a certain candidate there must be only one, since the lower of two may be left over from
   an earlier call. The outermost frame does not count as a second: it calls only the C library's
   start-up code. */
static const Candidate *only_caller(const GArray *candidates) {
    for (unsigned i = 1; i < candidates->len; i++)
        if (AT(candidates, Candidate, i)->chain->len > 1) return NULL;
    return candidates->len ? AT(candidates, Candidate, 0) : NULL;
}

bool search_for_caller(Unwinder *unwinder, const Frame *frame, const Rule *rule, Frame *caller) {
    gpointer key = KEY(frame->registers[CPU_SP]);
    const Hint *hint = g_hash_table_lookup(unwinder->hints, key);
    if (hint && hint->callee == frame->site &&
        try_size(unwinder, frame, *rule, hint->cfa, caller) && caller->site == hint->caller)
        return true;
    if (unwinder->nesting == MAX_NESTING) return false;

    g_autoptr(GArray) candidates = ARRAY_OF(Candidate);
    g_array_set_clear_func(candidates, candidate_clear);
    if (!collect(unwinder, frame, rule, candidates)) return false;
    bool conflict = false;
    const Candidate *found = certain_caller(candidates, &conflict);
    if (!found) found = only_caller(candidates);
    if (!found || conflict) return false;

    *caller = found->caller;
    if (g_hash_table_size(unwinder->hints) == MAX_HINTS) g_hash_table_remove_all(unwinder->hints);
    const Hint learned = {frame->site, caller->site, caller->registers[CPU_SP]};
    g_hash_table_insert(unwinder->hints, key, copy_of(&learned, sizeof learned));
    return true;
}
