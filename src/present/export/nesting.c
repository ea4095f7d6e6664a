/* Viewers need the slices of a track to nest, and find each end by adding in floating point. Two
   ends that are equal could then come out in either order, so they are moved a nanosecond apart. */
#include "present/export/slices.h"

typedef struct {
    int64_t true_end_ns;
    const Slice *slice;
} Open;

typedef struct {
    GArray *open; /* outermost first */
    int64_t free_from_ns;
} Lane;

static void lane_clear(void *lane) {
    g_array_unref(((Lane *)lane)->open);
}

static int compare_slices(gconstpointer a, gconstpointer b) {
    const Slice *left = a;
    const Slice *right = b;
    const int64_t pairs[][2] = {{left->thread, right->thread},
                                {left->kind, right->kind},
                                {left->start_ns, right->start_ns},
                                {right->end_ns, left->end_ns},
                                {left->depth, right->depth}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] != pairs[i][1]) return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

/* Returns the innermost slice that is still open at that time, or NULL. */
static const Open *advance(Lane *lane, int64_t time_ns) {
    for (; lane->open->len; g_array_set_size(lane->open, lane->open->len - 1)) {
        const Open *last = AT(lane->open, Open, lane->open->len - 1);
        if (last->true_end_ns > time_ns) return last;
        lane->free_from_ns = MAX(lane->free_from_ns, last->slice->end_ns + 1);
    }
    return NULL;
}

static bool place_in(Lane *lane, Slice *slice) {
    /* A thread's outermost calls follow one another; only their rounded starts make them overlap.
     */
    const Open *parent = advance(lane, slice->kind == TRACK_CALLS ? INT64_MAX : slice->start_ns);
    if (parent && slice->end_ns > parent->true_end_ns) return false;
    const Open open = {slice->end_ns, slice};
    slice->start_ns = MAX(slice->start_ns, lane->free_from_ns);
    if (parent) slice->end_ns = MIN(slice->end_ns, parent->slice->end_ns - 1);
    slice->end_ns = MAX(slice->end_ns, slice->start_ns);
    g_array_append_val(lane->open, open);
    return true;
}

unsigned slices_nest(GArray *slices) {
    unsigned crowded = 0;
    g_autoptr(GArray) lanes = ARRAY_OF(Lane);
    g_array_set_clear_func(lanes, lane_clear);
    g_array_sort(slices, compare_slices);
    for (unsigned i = 0; i < slices->len; i++) {
        Slice *slice = AT(slices, Slice, i);
        if (i && (slice->thread != slice[-1].thread || slice->kind != slice[-1].kind))
            g_array_set_size(lanes, 0);
        for (slice->lane = 0; slice->lane < MOST_LANES; slice->lane++) {
            if (slice->lane == lanes->len)
                g_array_append_vals(lanes, &(Lane){ARRAY_OF(Open), INT64_MIN}, 1);
            if (place_in(AT(lanes, Lane, slice->lane), slice)) break;
        }
        crowded += slice->lane == MOST_LANES;
    }
    return crowded;
}
