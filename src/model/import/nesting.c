#include "model/import/importer.h"

#include "abi/regions.h"

static int compare_spans(gconstpointer a, gconstpointer b) {
    const ImportedSpan *left = a;
    const ImportedSpan *right = b;
    if (left->thread != right->thread) return left->thread < right->thread ? -1 : 1;
    if (left->interval.start_s != right->interval.start_s)
        return left->interval.start_s < right->interval.start_s ? -1 : 1;
    if (left->interval.end_s != right->interval.end_s)
        return left->interval.end_s > right->interval.end_s ? -1 : 1;
    return (left->order < right->order) - (left->order > right->order);
}

/* Times are rounded, so neighbours can seem to nest. A span that starts at the other's very end is
   inside it only if it ended first; and a name is never inside itself with the same times. */
static bool is_inside(const ImportedSpan *inner, const ImportedSpan *outer) {
    const Interval *in = &inner->interval;
    const Interval *out = &outer->interval;
    const bool is_twin = in->start_s == out->start_s && in->end_s == out->end_s &&
                         inner->group == outer->group && inner->name == outer->name;
    return out->start_s < out->end_s && in->end_s <= out->end_s && !is_twin &&
           (in->start_s < out->end_s || inner->order < outer->order);
}

static void add_to_totals(ProcessRegions *regions, GHashTable *period_at,
                          const Interval *interval) {
    uint64_t id = 0;
    if (assign_id(period_at, pair_key(interval->thread, interval->region), &id))
        g_array_append_vals(
            regions->periods,
            &(RegionPeriod){interval->region, interval->thread, .start_s = interval->start_s}, 1);
    RegionPeriod *period = AT(regions->periods, RegionPeriod, id - 1);
    const RegionTotals totals = interval_totals(interval);
    region_totals_add(&period->totals, &totals);
    period->start_s = MIN(period->start_s, interval->start_s);
    period->end_s = MAX(period->end_s, interval->end_s);
}

void nest_spans(Importer *importer) {
    ProcessRegions *regions = importer->process->regions;
    GArray *spans = importer->spans;
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GHashTable) period_at = number_table_new(NULL);
    g_array_set_size(regions->intervals, spans->len);
    g_array_sort(spans, compare_spans);
    uint32_t thread = import_thread(importer);
    for (unsigned i = 0; i < spans->len; i++) {
        ImportedSpan *span = AT(spans, ImportedSpan, i);
        if (i && span->thread != span[-1].thread) {
            thread = import_thread(importer);
            g_ptr_array_set_size(open, 0);
        }
        const ImportedSpan *outer = NULL;
        for (; open->len; g_ptr_array_set_size(open, (gint)open->len - 1)) {
            outer = open->pdata[open->len - 1];
            if (open->len < MAX_REGION_DEPTH && is_inside(span, outer)) break;
            span->interval.is_overlapped |= span->interval.start_s < outer->interval.end_s &&
                                            span->interval.end_s > outer->interval.end_s;
        }
        span->interval.thread = thread;
        span->interval.region = profile_region(
            importer->profile,
            (ProfileRegion){open->len && outer ? outer->interval.region : 0, span->group,
                            span->name, span->level, span->kind, 0, NULL});
        g_ptr_array_add(open, span);
        add_to_totals(regions, period_at, &span->interval);
        *AT(regions->intervals, Interval, span->order) = span->interval;
    }
    regions->trace = TRACE_WHOLE;
}
