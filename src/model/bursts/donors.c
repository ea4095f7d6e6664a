#include "model/bursts/donors.h"

#include <math.h>

enum {
    SEARCH_WIDTH = 12, /* donors on either side */
    /* A loop in which no burst starts is taken to run in turn with others, if it has few samples or
       several bursts pass through it. */
    FEW_SAMPLES = 8,
    SEVERAL_BURSTS = 3,
    MOST_MIXES = 256,
    CUT_BURSTS_PER_WHOLE = 2,
};

static const double shortest_burst_s = 150e-6;
/* Of a cut burst's time, that must be in the component that it starts in. */
static const double least_own_share = 0.6, pure_share = 0.9;

/* Loops are taken to run in turn when this much of their bursts' instructions is the same. */
static const double least_overlap = 0.8;

/* Loops that take turns much faster than a burst lasts, so that it matters little which of them a
   burst starts in. A loop that runs for long on its own is a mix by itself. */
typedef struct {
    GHashTable *shares; /* loop -> its share of the instructions */
    GPtrArray *donors;
} Mix;

/* The samples in one loop. */
typedef struct {
    GPtrArray *started, *passed; /* Donors that start in the loop, and that ran it; by time */
    uint32_t samples;
    const Mix *mix; /* NULL if no burst starts in it */
} Group;

struct Donors {
    const ProcessBursts *process;
    GPtrArray *all, *mixes;
    GHashTable *groups; /* see group_key -> Group */
    Group **of_loops;   /* the same by loop, since every sample is looked up */
    TimeSplit split;
    bool is_cut[MAX_COMPONENTS];
};

/* The loop's component, if that is measured by cut bursts; else 0. */
static unsigned cut_component(const Donors *donors, uint32_t loop) {
    const unsigned component = time_split_component(&donors->split, loop);
    return donors->is_cut[component] ? component : 0;
}

static const ProfileStack *stack_of(const Profile *profile, const Sample *sample) {
    return AT(profile->stacks, ProfileStack, sample->stack);
}

/* A sample in our own hooks has no loop, and goes by the line that called them. */
static gpointer group_key(const Donors *donors, const Sample *sample) {
    const Profile *profile = donors->process->profile;
    if (!sample->loop) return pair_key(1, stack_of(profile, sample)->location);
    const unsigned component = cut_component(donors, sample->loop);
    return component ? pair_key(2, component) : KEY(sample->loop);
}

static Group *group_of(const Donors *donors, const Sample *sample) {
    Group **known = &donors->of_loops[sample->loop];
    if (!*known || !sample->loop)
        *known = g_hash_table_lookup(donors->groups, group_key(donors, sample));
    return *known;
}

static const Mix *mix_of(const Donors *donors, const Sample *sample) {
    const Group *group = group_of(donors, sample);
    return group ? group->mix : NULL;
}

bool interval_stays(const Donors *donors, const Sample *sample, const Sample *next) {
    if (!next || next->loop == sample->loop) return true;
    const Mix *own = mix_of(donors, sample);
    const Mix *other = mix_of(donors, next);
    if (own && other) return own == other;
    const Mix *known = own ? own : other;
    return known && g_hash_table_contains(known->shares, KEY(own ? next->loop : sample->loop));
}

static void mix_free(void *pointer) {
    Mix *mix = pointer;
    g_hash_table_unref(mix->shares);
    g_ptr_array_unref(mix->donors);
    g_free(mix);
}

static void group_free(void *pointer) {
    Group *group = pointer;
    g_ptr_array_unref(group->started);
    g_ptr_array_unref(group->passed);
    g_free(group);
}

static Group *group_for(Donors *donors, gpointer key) {
    Group *group = g_hash_table_lookup(donors->groups, key);
    if (group) return group;
    group = copy_of(&(Group){g_ptr_array_new(), g_ptr_array_new(), 0, NULL}, sizeof *group);
    g_hash_table_insert(donors->groups, key, group);
    return group;
}

/* Time, in microseconds as it is recorded, and thread. */
static gpointer moment_key(const ProcessBursts *process, uint32_t thread, double time_s) {
    return KEY((uint64_t)llround(fmin(fabs(time_s), 1e7) * 1e6) << 20 ^
               (thread - process->first_thread));
}

static GHashTable *samples_by_moment(const ProcessBursts *process) {
    const Profile *profile = process->profile;
    GHashTable *samples = number_table_new(NULL);
    for (unsigned i = 0; i < process->bursts->len; i++) {
        const RecordedBurst *burst = AT(process->bursts, RecordedBurst, i);
        g_hash_table_insert(samples, moment_key(process, burst->thread, burst->start_s), NULL);
        g_hash_table_insert(samples, moment_key(process, burst->thread, burst->end_s), NULL);
    }
    for (uint32_t t = process->first_thread; t < profile->threads->len; t++) {
        const ProfileThread *thread = AT(profile->threads, ProfileThread, t);
        for (uint32_t i = 0; i < thread->sample_count; i++) {
            Sample *sample = AT(profile->samples, Sample, thread->first_sample + i);
            gpointer key = moment_key(process, t, sample->time_s);
            if (sample_is_running(sample) && g_hash_table_contains(samples, key))
                g_hash_table_insert(samples, key, sample);
        }
    }
    return samples;
}

static void add_donors(Donors *donors) {
    const ProcessBursts *process = donors->process;
    g_autoptr(GHashTable) samples = samples_by_moment(process);
    g_autoptr(GArray) timed = ARRAY_OF(TimedBurst);
    for (unsigned i = 0; i < process->bursts->len; i++) {
        const RecordedBurst *burst = AT(process->bursts, RecordedBurst, i);
        const Donor donor = {
            .burst = burst,
            .start =
                g_hash_table_lookup(samples, moment_key(process, burst->thread, burst->start_s)),
            .end = g_hash_table_lookup(samples, moment_key(process, burst->thread, burst->end_s))};
        if (!donor.start || burst->flags & BURST_UNTIMED || burst->ran_s < shortest_burst_s)
            continue;
        g_ptr_array_add(donors->all, copy_of(&donor, sizeof donor));
        g_array_append_vals(timed, &(TimedBurst){burst, burst_assumed_seconds(burst)}, 1);
    }
    time_split_fit(&donors->split, process, timed);
}

/* Whole bursts see all the code that runs in turn, in its true proportions. A cut one sees too
   little of what comes first, so it only gives the rates of the component that it starts in. Each
   component is measured in one way or the other, by what most of its bursts are. */
static void choose_cut_components(Donors *donors) {
    int votes[MAX_COMPONENTS] = {0};
    for (unsigned i = 0; i < donors->all->len; i++) {
        Donor *donor = donors->all->pdata[i];
        const unsigned own = time_split_component(&donors->split, donor->start->loop);
        double shares[MAX_COMPONENTS];
        time_split_shares(&donors->split, donors->process, donor->burst, shares);
        donor->own_share = shares[own];
        if (donor->burst->flags & BURST_TO_SAMPLE)
            votes[own] -= CUT_BURSTS_PER_WHOLE;
        else
            votes[own] += donor->own_share >= least_own_share;
    }
    for (unsigned c = 1; c < MAX_COMPONENTS; c++) donors->is_cut[c] = votes[c] > 0;
}

static void group_donors(Donors *donors) {
    const ProcessBursts *process = donors->process;
    for (unsigned i = 0; i < donors->all->len; i++) {
        Donor *donor = donors->all->pdata[i];
        donor->component = cut_component(donors, donor->start->loop);
        if (donor->component ? donor->own_share < least_own_share
                             : !(donor->burst->flags & BURST_TO_SAMPLE))
            continue;
        g_ptr_array_add(group_for(donors, group_key(donors, donor->start))->started, donor);
        for (uint32_t j = 0; !donor->component && j < donor->burst->part_count; j++)
            g_ptr_array_add(
                group_for(donors, KEY(burst_part(process, donor->burst, j)->loop))->passed, donor);
    }
}

static GHashTable *shares_of(const ProcessBursts *process, const GPtrArray *started) {
    GHashTable *shares = number_table_new(g_free);
    for (unsigned i = 0; i < started->len; i++) {
        const RecordedBurst *burst = ((const Donor *)started->pdata[i])->burst;
        for (uint32_t j = 0; j < burst->part_count; j++) {
            const BurstPart *part = burst_part(process, burst, j);
            *(double *)table_entry(shares, KEY(part->loop), sizeof(double)) +=
                part->instructions / fmax(burst->instructions, 1) / started->len;
        }
    }
    return shares;
}

static bool do_overlap(GHashTable *own, GHashTable *others) {
    double common = 0;
    double total = 0;
    GHashTableIter walk;
    gpointer loop = NULL;
    gpointer share = NULL;
    for (g_hash_table_iter_init(&walk, own); g_hash_table_iter_next(&walk, &loop, &share);) {
        const double *other = g_hash_table_lookup(others, loop);
        common += other ? fmin(*other, *(double *)share) : 0;
        total += *(double *)share;
    }
    return common >= least_overlap * total && total > 0;
}

static int compare_donors(const void *a, const void *b) {
    const RecordedBurst *left = (*(const Donor *const *)a)->burst;
    const RecordedBurst *right = (*(const Donor *const *)b)->burst;
    return (left > right) - (left < right);
}

/* Those with most bursts first, since their shares are the best known. */
static int compare_groups(const void *a, const void *b) {
    const GPtrArray *left = ((const Group *)a)->started;
    const GPtrArray *right = ((const Group *)b)->started;
    if (left->len != right->len || !left->len) return (int)right->len - (int)left->len;
    return compare_donors(left->pdata, right->pdata);
}

static unsigned first_component(const GPtrArray *donors) {
    return ((const Donor *)donors->pdata[0])->component;
}

static void find_mixes(Donors *donors) {
    g_autoptr(GList) groups = g_list_sort(g_hash_table_get_values(donors->groups), compare_groups);
    for (const GList *item = groups; item && ((Group *)item->data)->started->len;
         item = item->next) {
        Group *group = item->data;
        g_autoptr(GHashTable) shares = shares_of(donors->process, group->started);
        for (unsigned i = 0; i < MIN(donors->mixes->len, MOST_MIXES) && !group->mix; i++)
            if (first_component(group->started) ==
                    first_component(((Mix *)donors->mixes->pdata[i])->donors) &&
                do_overlap(shares, ((Mix *)donors->mixes->pdata[i])->shares))
                group->mix = donors->mixes->pdata[i];
        if (!group->mix) {
            group->mix = copy_of(&(Mix){g_hash_table_ref(shares), g_ptr_array_new()}, sizeof(Mix));
            g_ptr_array_add(donors->mixes, (gpointer)group->mix);
        }
        for (unsigned j = 0; j < group->started->len; j++)
            g_ptr_array_add(group->mix->donors, group->started->pdata[j]);
    }
}

static void link_alike(const Donors *donors, const GPtrArray *started) {
    Donor *last[2] = {NULL, NULL};
    for (unsigned i = 0; i < started->len; i++) {
        Donor *donor = started->pdata[i];
        donor->stays = donor->component || interval_stays(donors, donor->start, donor->end);
        donor->before = last[donor->stays];
        if (last[donor->stays]) last[donor->stays]->after = donor;
        last[donor->stays] = donor;
    }
}

Donors *donors_new(const ProcessBursts *process) {
    Donors *donors = g_new(Donors, 1);
    *donors = (Donors){.process = process,
                       .all = g_ptr_array_new_with_free_func(g_free),
                       .mixes = g_ptr_array_new_with_free_func(mix_free),
                       .groups = number_table_new(group_free),
                       .of_loops = g_new0(Group *, process->profile->loops->len)};
    add_donors(donors);
    choose_cut_components(donors);
    group_donors(donors);
    const Profile *profile = process->profile;
    for (uint32_t i = AT(profile->threads, ProfileThread, process->first_thread)->first_sample;
         i < profile->samples->len; i++) {
        Group *group = group_of(donors, AT(profile->samples, Sample, i));
        if (group) group->samples++;
    }
    find_mixes(donors);
    for (unsigned i = 0; i < donors->mixes->len; i++) {
        GPtrArray *own = ((Mix *)donors->mixes->pdata[i])->donors;
        g_ptr_array_sort(own, compare_donors);
        donors_correct_for_slowdown(own);
        if (first_component(own)) donors_limit_stalls(own);
        link_alike(donors, own);
    }
    return donors;
}

void donors_free(Donors *donors) {
    g_ptr_array_unref(donors->all);
    g_ptr_array_unref(donors->mixes);
    g_hash_table_unref(donors->groups);
    g_free(donors->split.components);
    g_free(donors->of_loops);
    g_free(donors);
}

bool donors_is_cut(const Donors *donors, unsigned component) {
    return donors->is_cut[component];
}

const TimeSplit *donors_split(const Donors *donors) {
    return &donors->split;
}

/* In order of importance: how it ends or, if it is cut, how pure it is; who called the loop, the
 * thread, and then time. */
static unsigned unlikeness(const Profile *profile, const Donor *donor, uint32_t thread,
                           const Sample *sample, bool stays) {
    const Sample *start = donor->start;
    const bool is_called_alike =
        stack_of(profile, start)->parent == stack_of(profile, sample)->parent &&
        start->region == sample->region && start->operation == sample->operation;
    return 4 * (donor->component ? donor->own_share < pure_share : donor->stays != stays) +
           2 * !is_called_alike + (donor->burst->thread != thread);
}

static double start_time(const GPtrArray *donors, unsigned index) {
    return ((const Donor *)donors->pdata[index])->burst->start_s;
}

const Donor *donors_find(const Donors *donors, uint32_t thread, const Sample *sample,
                         const Sample *next) {
    const Group *group = group_of(donors, sample);
    if (!group) return NULL;
    const bool is_passed_through =
        group->samples <= FEW_SAMPLES || group->passed->len >= SEVERAL_BURSTS;
    const GPtrArray *list =
        group->started->len || !is_passed_through ? group->started : group->passed;
    unsigned low = 0;
    for (unsigned high = list->len; low < high;) {
        const unsigned middle = (low + high) / 2;
        if (start_time(list, middle) < sample->time_s)
            low = middle + 1;
        else
            high = middle;
    }
    const Profile *profile = donors->process->profile;
    const bool stays = interval_stays(donors, sample, next);
    const Donor *best = NULL;
    unsigned least = UINT_MAX;
    /* Outwards in time, from both sides. */
    for (unsigned high = low, left = MIN(list->len, 2 * SEARCH_WIDTH); left > 0 && least > 0;
         left--) {
        const bool goes_back =
            high == list->len || (low > 0 && sample->time_s - start_time(list, low - 1) <
                                                 start_time(list, high) - sample->time_s);
        const Donor *donor = list->pdata[goes_back ? --low : high++];
        const unsigned own = unlikeness(profile, donor, thread, sample, stays);
        if (own < least) best = donor;
        least = MIN(least, own);
    }
    return best;
}

bool donor_tells_of(const Donors *donors, const Donor *donor, uint32_t loop) {
    return cut_component(donors, loop) == donor->component;
}
