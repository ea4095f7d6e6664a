#include "model/code/listing.h"

#include <string.h>

/* The cheap instructions after a divide can finish in the same cycle as it does. */
enum { DIVIDE_REACH = 4 };

static void listing_free(void *pointer) {
    Listing *listing = pointer;
    g_array_unref(listing->instructions);
    g_array_unref(listing->loops);
    g_free(listing);
}

static int32_t index_of(const Listing *listing, uint64_t address) {
    const unsigned count = count_up_to(listing->instructions, address);
    return range_has(listing->code.range, address) ? (int32_t)count - 1 : NO_INSTRUCTION;
}

/* A loop's head is mostly entered from its foot. */
static void link_jumps(Listing *listing) {
    for (uint32_t i = 0; i < listing->instructions->len; i++) {
        const Decoded *jump = &AT(listing->instructions, Listed, i)->decoded;
        const int32_t target = jump->target ? index_of(listing, jump->target) : NO_INSTRUCTION;
        if (target == NO_INSTRUCTION) continue;
        Listed *entered = AT(listing->instructions, Listed, target);
        if (entered->entered_from == NO_INSTRUCTION || (uint32_t)target <= i)
            entered->entered_from = (int32_t)i;
    }
}

/* Compilers also jump backwards from code that they moved out of line; no path leads round. */
static bool leads_round(const Listing *listing, uint32_t first, uint32_t last) {
    g_autofree bool *reached = g_new0(bool, last - first + 2);
    reached[0] = true;
    for (uint32_t i = first; i < last; i++) {
        const Decoded *decoded = &AT(listing->instructions, Listed, i)->decoded;
        if (!reached[i - first]) continue;
        const int32_t target =
            decoded->target ? index_of(listing, decoded->target) : NO_INSTRUCTION;
        reached[i - first + 1] |= decoded->falls_through;
        if (target > (int32_t)i && target <= (int32_t)last) reached[target - first] = true;
    }
    return reached[last - first];
}

static void find_blocks_and_loops(Listing *listing) {
    enum { LONGEST_LOOP = 20000 }; /* instructions; this bounds the work */
    g_autoptr(GArray) open =
        ARRAY_OF(uint32_t); /* the last instruction of the loop at each depth */
    for (uint32_t i = 0; i < listing->instructions->len; i++) {
        Listed *listed = AT(listing->instructions, Listed, i);
        const Listed *before = i ? listed - 1 : NULL;
        listed->index_in_block = before && before->decoded.falls_through &&
                                         !before->decoded.target &&
                                         listed->entered_from == NO_INSTRUCTION
                                     ? before->index_in_block + 1
                                     : 0;
        const uint32_t last = (uint32_t)listed->entered_from;
        if (listed->entered_from < (int32_t)i || last - i > LONGEST_LOOP ||
            !leads_round(listing, i, last))
            continue;
        while (open->len && *AT(open, uint32_t, open->len - 1) < i)
            g_array_set_size(open, open->len - 1);
        const Loop loop = {i, last, open->len};
        g_array_append_val(listing->loops, loop);
        g_array_append_val(open, last);
    }
}

static Listing *listing_new(const Profile *profile, const ProfileCode *source, uint32_t location) {
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){
        source,
        {source->range, g_bytes_get_data(source->bytes, NULL)},
        AT(profile->locations, ProfileLocation, profile_outermost(profile, location))->function,
        ARRAY_OF(Listed),
        ARRAY_OF(Loop)};
    g_autoptr(GArray) all = decode_all(&listing->code);
    for (unsigned i = 0; i < all->len; i++) {
        const Decoded *decoded = AT(all, Decoded, i);
        const Listed listed = {.decoded = *decoded,
                               .place = code_place_at(source, decoded->address),
                               .entered_from = NO_INSTRUCTION,
                               .callee = NO_FUNCTION};
        g_array_append_val(listing->instructions, listed);
    }
    link_jumps(listing);
    find_blocks_and_loops(listing);
    return listing;
}

typedef struct {
    const Selection *selection;
    GPtrArray *listings;
    GHashTable *listing_of; /* ProfileCode -> Listing */
} Builder;

static Listed *listed_at(Builder *builder, uint32_t location) {
    const Profile *profile = builder->selection->profile;
    const ProfileCode *code = profile_code_at(profile, location);
    if (!code || strcmp(code->cpu, CPU_NAME) != 0) return NULL;
    Listing *listing = g_hash_table_lookup(builder->listing_of, code);
    if (!listing) {
        g_ptr_array_add(builder->listings, listing = listing_new(profile, code, location));
        g_hash_table_insert(builder->listing_of, (gpointer)code, listing);
    }
    const ProfileLocation *at = AT(profile->locations, ProfileLocation, location);
    return AT(listing->instructions, Listed, index_of(listing, at->address - at->is_return));
}

static void add_path(Builder *builder, uint32_t index) {
    const Selection *selection = builder->selection;
    const Path *path = AT(selection->paths, Path, index);
    int32_t callee = path->activity.callee;
    for (uint32_t depth = path->frame_count; depth-- > 0;) {
        const uint32_t location = path_frame(selection, path, depth);
        const ProfileLocation *at = AT(selection->profile->locations, ProfileLocation, location);
        Listed *listed = listed_at(builder, location);
        const bool is_own = !at->is_return && path->tally.by_state[STATE_USER] > 0;
        if (listed && listed->last_path != index + 1 && !is_own) {
            listed->last_path = index + 1;
            tally_add(&listed->beneath, &path->tally);
            /* The majority's callee, if there is one, by the Boyer-Moore vote. */
            listed->callee_s +=
                callee == listed->callee ? path->tally.seconds : -path->tally.seconds;
            if (listed->callee_s < 0) {
                listed->callee = callee;
                listed->callee_s = -listed->callee_s;
            }
        }
        callee = (int32_t)at->function;
    }
}

GPtrArray *listings_build(const Selection *selection) {
    g_autoptr(GHashTable) listing_of = number_table_new(NULL);
    Builder builder = {selection, g_ptr_array_new_with_free_func(listing_free), listing_of};
    const bool is_full = selection->query->by_address;
    for (uint32_t i = 0; i < selection->leaf_count; i++) {
        const bool is_wanted = selection->leaves[i].samples &&
                               (is_full || profile_place_of(selection->profile, i)->line);
        Listed *listed = is_wanted ? listed_at(&builder, i) : NULL;
        if (listed) tally_add(&listed->own, &selection->leaves[i]);
    }
    for (uint32_t i = 0; is_full && i < selection->paths->len; i++) add_path(&builder, i);
    return builder.listings;
}

static int32_t predecessor(const Listing *listing, int32_t index) {
    const Listed *listed = AT(listing->instructions, Listed, index);
    const bool can_fall_in = index > 0 && listed[-1].decoded.falls_through;
    return can_fall_in && listed->entered_from < index ? index - 1 : listed->entered_from;
}

Suspect listing_suspect(const Listing *listing, uint32_t index) {
    const double waited_s = AT(listing->instructions, Listed, index)->own.seconds;
    Suspect suspect = {DELAY_NONE, NO_INSTRUCTION};
    int32_t at = (int32_t)index;
    for (unsigned step = 0; step < DIVIDE_REACH; step++) {
        const int32_t after = at;
        at = predecessor(listing, at);
        if (at == NO_INSTRUCTION) break;
        const Listed *earlier = AT(listing->instructions, Listed, at);
        const Delay delay = earlier->decoded.delay;
        if (delay >= DELAY_SQUARE_ROOT) return (Suspect){delay, at};
        /* The branch that closes a loop is nearly always predicted. */
        if (step == 0 && delay != DELAY_NONE && at < after) suspect = (Suspect){delay, at};
        if (earlier->decoded.is_call || earlier->own.seconds > waited_s / 2) break;
    }
    return suspect;
}
