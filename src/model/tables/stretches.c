#include "model/tables/stretches.h"

#include <math.h>

Stretches stretches_new(unsigned budget) {
    return (Stretches){ARRAY_OF(Stretch), 0, budget, budget + budget / 2, number_table_new(NULL)};
}

/* What is much longer than the resolution stays by itself. */
static bool merge(Stretch *into, const Stretch *more, double resolution_s) {
    if (into->lane != more->lane || into->subject != more->subject ||
        floor(into->start_s / resolution_s) != floor(more->start_s / resolution_s) ||
        fmax(into->end_s - into->start_s, more->end_s - more->start_s) > 2 * resolution_s)
        return false;
    into->start_s = fmin(into->start_s, more->start_s);
    into->end_s = fmax(into->end_s, more->end_s);
    for (unsigned i = 0; i < STRETCH_SUMS; i++) into->sums[i] += more->sums[i];
    into->is_spread = true;
    return true;
}

static int compare_stretches(gconstpointer a, gconstpointer b) {
    const Stretch *left = a;
    const Stretch *right = b;
    if (left->lane != right->lane) return left->lane < right->lane ? -1 : 1;
    if (left->subject != right->subject) return left->subject < right->subject ? -1 : 1;
    return (left->start_s > right->start_s) - (left->start_s < right->start_s);
}

void stretches_sort(Stretches *stretches) {
    g_array_sort(stretches->all, compare_stretches);
    g_hash_table_remove_all(stretches->latest);
}

static double extent_s(const GArray *all) {
    double first_s = INFINITY;
    double last_s = -INFINITY;
    for (unsigned i = 0; i < all->len; i++) {
        first_s = fmin(first_s, AT(all, Stretch, i)->start_s);
        last_s = fmax(last_s, AT(all, Stretch, i)->end_s);
    }
    return fmax(last_s - first_s, 1e-9);
}

static void merge_neighbours(GArray *all, double resolution_s) {
    unsigned kept = 1;
    for (unsigned i = 1; i < all->len; i++)
        if (!merge(AT(all, Stretch, kept - 1), AT(all, Stretch, i), resolution_s))
            *AT(all, Stretch, kept++) = *AT(all, Stretch, i);
    g_array_set_size(all, kept);
}

void stretches_finish(Stretches *stretches) {
    GArray *all = stretches->all;
    stretches_sort(stretches);
    if (all->len <= stretches->budget) return;
    const double whole_s = extent_s(all);
    if (stretches->resolution_s <= 0)
        stretches->resolution_s = exp2(floor(log2(whole_s / stretches->budget / 4)));
    merge_neighbours(all, stretches->resolution_s);
    while (all->len > stretches->budget && stretches->resolution_s < whole_s)
        merge_neighbours(all, stretches->resolution_s *= 2);
    stretches->limit = MAX(stretches->limit, all->len + all->len / 2);
}

void stretches_add(Stretches *stretches, const Stretch *more) {
    GArray *all = stretches->all;
    if (stretches->resolution_s > 0) {
        gpointer key = pair_key(more->lane, more->subject);
        const uintptr_t latest = (uintptr_t)g_hash_table_lookup(stretches->latest, key);
        if (latest && merge(AT(all, Stretch, latest - 1), more, stretches->resolution_s)) return;
        g_hash_table_insert(stretches->latest, key, KEY(all->len + 1));
    }
    g_array_append_vals(all, more, 1);
    if (all->len > stretches->limit) stretches_finish(stretches);
}

void stretches_clear(Stretches *stretches) {
    g_array_unref(stretches->all);
    g_hash_table_unref(stretches->latest);
}
