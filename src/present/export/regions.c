/* Gathers the selection's regions for the writers in exchange/. */
#include "present/export/export.h"

#include "format/exchange/exchange.h"
#include "model/select/trace.h"
#include "model/tables/regions.h"

#include <math.h>

bool export_check_regions(const Selection *selection, bool needs_trace, GError **error) {
    bool has_regions = false;
    for (unsigned i = 0; i < selection->processes->len; i++)
        has_regions |= selection_process(selection, i)->regions != NULL;
    if (!has_regions)
        return fail(error, "this format holds regions, and there are none; mark them with FW_BEGIN "
                           "and FW_END, or export --to folded");
    if (needs_trace && trace_coverage(selection) == TRACE_NONE)
        return fail(error,
                    "this format needs every interval, and only totals were recorded; record "
                    "in trace mode, or export --to vsipl-accum");
    if (needs_trace && trace_coverage(selection) == TRACE_PARTIAL)
        profile_warn(selection->profile,
                     "The trace has gaps, so this export holds less than the report's totals.");
    return true;
}

typedef struct {
    const Profile *profile;
    Span *spans; /* a GArray could not hold over 4 GB */
    size_t count, room;
    uint32_t process;      /* of the last span */
    uint32_t first_thread; /* the number in the file of that process's thread 0 */
    uint32_t thread_count;
} Gathering;

/* A file may hold several processes, and each numbers its own threads from 0. */
static uint32_t thread_in_file(Gathering *gathering, uint32_t index) {
    const ProfileThread *thread = AT(gathering->profile->threads, ProfileThread, index);
    if (thread->process != gathering->process) gathering->first_thread = gathering->thread_count;
    gathering->process = thread->process;
    const uint32_t number = gathering->first_thread + thread->number;
    gathering->thread_count = MAX(gathering->thread_count, number + 1);
    return number;
}

static void add_span(const Interval *interval, void *context) {
    Gathering *gathering = context;
    const ProfileRegion *region = profile_region_at(gathering->profile, interval->region);
    if (gathering->count == gathering->room)
        gathering->spans =
            g_renew(Span, gathering->spans, gathering->room = 2 * gathering->room + 64);
    const uint32_t thread = thread_in_file(gathering, interval->thread);
    gathering->spans[gathering->count++] = (Span){region->group,
                                                  region->name,
                                                  region->level,
                                                  region->kind == REGION_INSTANT,
                                                  thread,
                                                  export_ns(interval->start_s),
                                                  export_ns(interval->end_s),
                                                  interval->flops,
                                                  interval->bytes};
}

static Gathering gather(const Selection *selection) {
    Gathering gathering = {.profile = selection->profile, .spans = g_new(Span, 1), .room = 1};
    trace_walk(selection, add_span, &gathering);
    return gathering;
}

bool neso_export(const Report *report, FILE *file, GError **error) {
    (void)error;
    const Gathering gathering = gather(report->selection);
    neso_write(file, MAX(selection_process(report->selection, 0)->rank, 0), gathering.spans,
               gathering.count);
    g_free(gathering.spans);
    return true;
}

static bool no_memory(GError **error) {
    return fail(error, "there is not enough memory; export a part with --rank, -s and -e");
}

bool vsipl_trace_export(const Report *report, FILE *file, GError **error) {
    const Gathering gathering = gather(report->selection);
    const bool is_written = vsipl_trace_write(file, gathering.spans, gathering.count);
    g_free(gathering.spans);
    return is_written || no_memory(error);
}

bool vsipl_accum_export(const Report *report, FILE *file, GError **error) {
    g_autoptr(GArray) rows = region_rows_build(report->selection);
    g_autofree SpanTotals *totals = g_new0(SpanTotals, rows->len + 1);
    for (unsigned i = 0; i < rows->len; i++) {
        const RegionRow *row = AT(rows, RegionRow, i);
        const ProfileRegion *region = profile_region_at(report->selection->profile, row->region);
        totals[i] = (SpanTotals){row->parent < 0 ? NULL : &totals[row->parent],
                                 region->group,
                                 region->name,
                                 region->kind == REGION_INSTANT
                                     ? 0
                                     : (uint64_t)fminl(ceill(row->totals.calls), UINT64_MAX),
                                 (uint64_t)export_ns(row->totals.seconds),
                                 row->totals.flops};
    }
    return vsipl_accum_write(file, totals, rows->len) || no_memory(error);
}
