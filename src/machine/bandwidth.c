/* Times streams of loads and stores. */
#include "machine/sweeps.h"

enum { TRIAL_BYTES = 8 << 20, LEAST_BYPASSING_BYTES = 4 << 20 };

/* Bytes read plus written in a pass, over the working set. */
static const double traffic_per_byte[TRAFFIC_COUNT] = {[TRAFFIC_READ] = 1,
                                                       [TRAFFIC_WRITE] = 1,
                                                       [TRAFFIC_COPY] = 1,
                                                       [TRAFFIC_UPDATE] = 2,
                                                       [TRAFFIC_AXPY] = 1.5};

typedef struct {
    const TrafficKernel *kernel;
    BandwidthPoint *point;
    size_t offset, room;
    uint64_t passes;
} Trial;

/* The widest vectors are not the fastest at every level, so the two widest take turns. */
static GArray *plan_trials(const Sweep *sweep) {
    const TrafficKernel *kernels =
        probe_traffic_kernels(sweep->number % MIN(probe_traffic_widths(), 2));
    BandwidthCurve *curve = &sweep->machine->bandwidth[sweep->core_set];
    const size_t room = curve->points[curve->count - 1].bytes;
    GArray *trials = ARRAY_OF(Trial);
    for (BandwidthPoint *point = curve->points; point < curve->points + curve->count; point++) {
        for (int i = 0; i < MAX_TRAFFIC_KERNELS && range_has(sweep->sizes, point->bytes); i++) {
            if (kernels[i].bypasses_caches && point->bytes < LEAST_BYPASSING_BYTES) continue;
            const Trial trial = {&kernels[i], point, sweep_offset(sweep, point->bytes, room), room,
                                 MAX(TRIAL_BYTES / point->bytes, 1)};
            g_array_append_val(trials, trial);
        }
    }
    return trials;
}

static void run_trials(Member *member, void *context) {
    const GArray *trials = context;
    for (unsigned i = 0; i < trials->len; i++) {
        const Trial *trial = AT(trials, Trial, i);
        char *data = member_memory(member) + trial->offset;
        if (i == 0 || trial->point != trial[-1].point)
            warm_caches(data, trial->point->bytes, trial->room);
        if (trial->point->bytes <= trial->room / 4)
            trial->kernel->run(data, trial->point->bytes, 1);
        member_start_trial(member);
        trial->kernel->run(data, trial->point->bytes, trial->passes);
        member_end_trial(member);
    }
}

bool sweep_bandwidth(const Sweep *sweep, GError **error) {
    const unsigned threads = sweep_threads(sweep);
    g_autoptr(GArray) trials = plan_trials(sweep);
    g_autoptr(GArray) seconds = team_run(sweep->team, threads, run_trials, trials, error);
    for (unsigned i = 0; seconds && i < trials->len; i++) {
        const Trial *trial = AT(trials, Trial, i);
        const Traffic traffic = trial->kernel->traffic;
        const double bytes =
            traffic_per_byte[traffic] * (double)(trial->point->bytes * trial->passes * threads);
        double *best = &trial->point->byte_per_s[traffic];
        *best = MAX(*best, bytes / *AT(seconds, double, i));
    }
    return seconds != NULL;
}
