#include "model/code/line_facts.h"

enum { LEAST_CAUSE_SAMPLES = 5, LEAST_CAUSE_PERCENT = 10 };

static void facts_free(void *pointer) {
    g_array_unref(((LineFacts *)pointer)->causes);
    g_free(pointer);
}

static LineFacts *facts_for(GHashTable *table, uint32_t line) {
    LineFacts *facts = g_hash_table_lookup(table, KEY(line));
    if (facts) return facts;
    facts = g_new0(LineFacts, 1);
    facts->causes = ARRAY_OF(Cause);
    g_hash_table_insert(table, KEY(line), facts);
    return facts;
}

/* The suspect's line in `function` if it has one there, else its innermost. 0 if `line` is one of
   its outer lines, whose inlined body then explains itself. */
static uint32_t suspect_line(const Profile *profile, uint32_t suspect_place,
                             const ProfilePlace *line, bool is_innermost) {
    for (uint32_t i = suspect_place; i; i = profile_place_at(profile, i)->caller) {
        const ProfilePlace *place = profile_place_at(profile, i);
        if (place->function != line->function) continue;
        return place->line == 0 || (place->own == line->own && !is_innermost) ? 0 : place->own;
    }
    return profile_place_at(profile, suspect_place)->line
               ? profile_place_at(profile, suspect_place)->own
               : 0;
}

static void add_cause(LineFacts *facts, Cause cause) {
    for (unsigned i = 0; i < facts->causes->len; i++) {
        Cause *known = AT(facts->causes, Cause, i);
        if (known->delay != cause.delay || known->line != cause.line) continue;
        tally_add(&known->tally, &cause.tally);
        return;
    }
    g_array_append_val(facts->causes, cause);
}

typedef struct {
    const Profile *profile;
    GHashTable *facts;
    GHashTable *latest; /* in this block: an inlined call and its function -> its highest line */
} Builder;

static void note_order(Builder *builder, const Listed *listed, const ProfilePlace *place,
                       LineFacts *facts) {
    const bool was_in_block =
        facts->last && facts->last >= listed - listed->index_in_block && facts->last < listed;
    facts->is_interleaved |= was_in_block && facts->last + 1 < listed;
    facts->last = listed;
    gpointer scope = pair_key(place->caller, place->file);
    const uintptr_t latest = (uintptr_t)g_hash_table_lookup(builder->latest, scope);
    /* The test and step of a loop belong at its foot, wherever they are written. */
    facts->is_moved |= !was_in_block && place->line < latest &&
                       (listed->decoded.width || listed->decoded.delay > DELAY_BRANCH);
    if (place->line > latest) g_hash_table_insert(builder->latest, scope, KEY(place->line));
}

static void add_instruction(Builder *builder, const Listing *listing, uint32_t index,
                            double weight) {
    const Profile *profile = builder->profile;
    const Listed *listed = AT(listing->instructions, Listed, index);
    const Suspect suspect = listed->own.samples ? listing_suspect(listing, index) : (Suspect){0};
    for (uint32_t i = listed->place; i; i = profile_place_at(profile, i)->caller) {
        const ProfilePlace *place = profile_place_at(profile, i);
        LineFacts *facts = facts_for(builder->facts, place->own);
        if (!place->line || facts->last == listed) continue;
        facts->instructions++;
        facts->arithmetic[listed->decoded.width]++;
        facts->mix[listed->decoded.width] += weight;
        facts->own_s += listed->own.seconds;
        note_order(builder, listed, place, facts);
        const uint32_t line =
            suspect.delay
                ? suspect_line(profile,
                               AT(listing->instructions, Listed, suspect.instruction)->place, place,
                               i == listed->place)
                : 0;
        if (line) add_cause(facts, (Cause){suspect.delay, line, listed->own});
    }
}

static void add_listing(Builder *builder, const Listing *listing) {
    const GArray *instructions = listing->instructions;
    for (uint32_t first = 0, end = 0; first < instructions->len; first = end) {
        double seconds = 0;
        for (end = first; end == first || (end < instructions->len &&
                                           AT(instructions, Listed, end)->index_in_block);
             end++)
            seconds += AT(instructions, Listed, end)->own.seconds;
        if (seconds <= 0) continue;
        g_hash_table_remove_all(builder->latest);
        for (uint32_t i = first; i < end; i++)
            add_instruction(builder, listing, i, seconds / (end - first));
    }
}

static int compare_causes(const void *a, const void *b) {
    const double left = ((const Cause *)a)->tally.seconds;
    const double right = ((const Cause *)b)->tally.seconds;
    return (left < right) - (left > right);
}

static void drop_small_causes(gpointer line, gpointer value, gpointer unused) {
    (void)line;
    (void)unused;
    LineFacts *facts = value;
    g_array_sort(facts->causes, compare_causes);
    for (unsigned i = facts->causes->len; i-- > 0;) {
        const Tally *tally = &AT(facts->causes, Cause, i)->tally;
        if (tally->samples < LEAST_CAUSE_SAMPLES ||
            100 * tally->seconds < LEAST_CAUSE_PERCENT * facts->own_s)
            g_array_remove_index(facts->causes, i);
    }
}

GHashTable *line_facts_build(const Selection *selection) {
    g_autoptr(GPtrArray) listings = listings_build(selection);
    g_autoptr(GHashTable) latest = number_table_new(NULL);
    Builder builder = {selection->profile, number_table_new(facts_free), latest};
    for (unsigned i = 0; i < listings->len; i++) add_listing(&builder, listings->pdata[i]);
    g_hash_table_foreach(builder.facts, drop_small_causes, NULL);
    return builder.facts;
}

double line_mix_share(const LineFacts *facts, Width width) {
    double whole = 0;
    for (Width each = WIDTH_SCALAR; each < WIDTH_COUNT; each++) whole += facts->mix[each];
    return whole > 0 ? facts->mix[width] / whole : 0;
}
