#include "model/compare/shared_loops.h"

typedef struct {
    double flops, squares; /* summed over samples */
} Sums;

/* One loop's samples in one path. */
typedef struct {
    uint64_t key; /* the loop above the path, so that sorting gathers each loop's */
    Sums sums;
} Piece;

/* A row's part of the loop in hand. */
typedef struct {
    Sums self, total;
    unsigned last_piece; /* plus 1 */
} Part;

static void sums_add(Sums *sum, Sums more) {
    sum->flops += more.flops;
    sum->squares += more.squares;
}

static GArray *pieces_of(const Selection *visited) {
    g_autoptr(GHashTable) ids = number_table_new(NULL);
    GArray *pieces = ARRAY_OF(Piece);
    for (unsigned i = 0; i < visited->visits->len; i++) {
        const Visit *visit = AT(visited->visits, Visit, i);
        const Sample *sample = AT(visited->profile->samples, Sample, visit->sample);
        if (sample->flops <= 0) continue;
        const double flops = selection_part(visited, sample) * sample->flops;
        const uint64_t key = (uint64_t)sample->loop << 32 | visit->path;
        uint64_t id = 0;
        if (assign_id(ids, KEY(key), &id)) g_array_append_vals(pieces, &(Piece){.key = key}, 1);
        sums_add(&AT(pieces, Piece, id - 1)->sums, (Sums){flops, flops * flops});
    }
    sort_by_address(pieces);
    return pieces;
}

/* Of the selection's threads, in the whole run. */
static double *flops_by_loop(const Selection *selection) {
    const Profile *profile = selection->profile;
    double *flops = g_new0(double, profile->loops->len + 1);
    for (unsigned i = 0; i < profile->thread_loops->len; i++) {
        const ThreadLoop *work = AT(profile->thread_loops, ThreadLoop, i);
        if (work->has_samples && selection_has_thread(selection, work->thread))
            flops[work->loop] += work->flops;
    }
    return flops;
}

/* The binomial variance. */
static double variance_of(Sums part, double whole) {
    return whole > part.flops ? part.squares * (1 - part.flops / whole) : 0;
}

SplitVariance *split_variances(const Selection *selection, const uint32_t *row_of,
                               const bool *wanted, uint32_t count) {
    Profile *profile = selection->profile;
    Query query = *selection->query;
    query.keeps_visits = true;
    g_autoptr(Selection) visited = selection_new(profile, &query, selection->threads);
    g_autoptr(GArray) pieces = pieces_of(visited);
    g_autofree double *wholes = flops_by_loop(selection);
    g_autofree Part *parts = g_new0(Part, count + 1);
    g_autoptr(GArray) touched = ARRAY_OF(uint32_t);
    SplitVariance *variances = g_new0(SplitVariance, count + 1);
    for (unsigned i = 0; i < pieces->len; i++) {
        const Piece *piece = AT(pieces, Piece, i);
        const Path *path = AT(visited->paths, Path, (uint32_t)piece->key);
        Part *part = NULL;
        for (uint32_t depth = 0; depth < path->frame_count; depth++) {
            const uint32_t function =
                AT(profile->locations, ProfileLocation, path_frame(visited, path, depth))->function;
            if (!part && !wanted[function]) continue;
            part = &parts[row_of[function]];
            if (!part->last_piece) g_array_append_val(touched, row_of[function]);
            if (part->last_piece != i + 1) sums_add(&part->total, piece->sums);
            part->last_piece = i + 1;
        }
        if (part) sums_add(&part->self, piece->sums);
        if (i + 1 < pieces->len && piece[1].key >> 32 == piece->key >> 32) continue;
        for (unsigned j = 0; j < touched->len; j++) {
            const uint32_t row = *AT(touched, uint32_t, j);
            variances[row].self += variance_of(parts[row].self, wholes[piece->key >> 32]);
            variances[row].total += variance_of(parts[row].total, wholes[piece->key >> 32]);
            parts[row] = (Part){0};
        }
        g_array_set_size(touched, 0);
    }
    return variances;
}
