/* The rows of the loops view as JSON, which the roofline view and the page use too. */
#include "present/json/json.h"
#include "present/text/views.h"
#include "present/wording/loop_phrases.h"
#include "present/wording/phrases.h"

#include <math.h>

static const char *const limit_keys[LIMIT_KINDS] = {"arithmetic", "scalar",    "divides",
                                                    "chain",      "bandwidth", "indirect"};

static void set_figure(json_t *object, const char *key, bool is_known, double value) {
    json_object_set_new(object, key, json_figure(is_known ? value : NAN));
}

static void set_estimate(json_t *object, const char *key, bool is_known, Estimate estimate,
                         double unit) {
    g_autofree char *low = g_strconcat(key, "_low", NULL);
    g_autofree char *high = g_strconcat(key, "_high", NULL);
    set_figure(object, key, is_known, estimate.value / unit);
    set_figure(object, low, is_known, estimate.low / unit);
    set_figure(object, high, is_known, estimate.high / unit);
}

static json_t *json_identity(const Selection *selection, const LoopRow *row) {
    const Profile *profile = selection->profile;
    const ProfileLoop *loop = profile_loop_at(profile, row->loop);
    const ProfilePlace *place = loop_place(selection, row->loop);
    const bool is_inlined = loop_location(selection, row->loop) != row->compiled;
    return json_pack(
        "{sI so so so sI so so sI so}", "id", (json_int_t)row->loop, "function",
        json_text(profile_function_at(profile, row->compiled)->name), "module",
        json_text_or_null(profile_module_at(profile, row->compiled)->path), "file",
        json_text(place->line ? AT(profile->files, ProfileFile, place->file)->path : ""), "line",
        (json_int_t)place->line, "inlined_from",
        json_text_or_null(is_inlined ? profile_function_at(profile, loop->location)->name : NULL),
        "address", json_count(loop->header), "depth", (json_int_t)loop->depth, "parent",
        json_if(loop->parent, json_integer(loop->parent)));
}

static void add_work(json_t *object, const LoopRow *row) {
    const bool has_rate = row->is_measured && (row->measured_s > 0 || row->flops.value <= 0);
    set_figure(object, "measured_s", true, row->measured_s);
    json_object_set_new(object, "not_measured",
                        json_text_or_null(row->is_measured ? NULL : gap_name(row->gap).key));
    set_estimate(object, "flops", row->is_measured, row->flops, 1);
    set_figure(object, "bytes", row->has_bytes, row->bytes);
    set_estimate(object, "gflop_per_s", has_rate, row->flop_per_s, 1e9);
    set_figure(object, "gbyte_per_s", row->bytes_s > 0, row->byte_per_s / 1e9);
    set_figure(object, "rate_margin", row->measured_s > 0, loop_rate_margin(row));
    set_figure(object, "intensity", row->bytes > 0, loop_intensity(row));
}

static void add_shape(json_t *object, const ProfileLoop *loop) {
    static const char *const accesses[ACCESS_KINDS] = {"fixed", "unit_stride", "strided",
                                                       "indirect"};
    const LoopShape shape = loop_shape(loop);
    const LoopFacts *facts = &loop->facts;
    json_t *shares = json_object();
    for (AccessKind kind = 0; kind < ACCESS_KINDS; kind++)
        set_figure(shares, accesses[kind], true, loop_access_share(facts, kind));
    json_object_update_new(
        object,
        json_pack("{so so so so so so so so sb}", "precision",
                  json_text_or_null(shape.has_flops ? precision_names[shape.precision] : NULL),
                  "vector_bits", json_if(shape.has_flops, json_integer(shape.vector_bits)),
                  "vector_share", json_figure(shape.has_flops ? shape.vector_share : NAN), "trips",
                  json_figure(shape.has_trips ? shape.trips : NAN), "access",
                  json_text_or_null(shape.has_access ? accesses[shape.access] : NULL),
                  "access_shares", json_if(shape.has_access, shares), "stride_bytes",
                  json_if(facts->stride_bytes, json_count(facts->stride_bytes)), "footprint_bytes",
                  json_if(facts->footprint_bytes, json_count(facts->footprint_bytes)),
                  "has_uncounted_arithmetic", facts->work[COUNT_UNCOUNTED] > 0));
}

static void add_roof(json_t *object, const LoopRow *row, const LoopLimits *limits) {
    static const char *const causes[] = {NULL, "footprint", "eviction", "rate"};
    const bool has_roof = limits->roof != NULL;
    const bool is_scalar = has_roof && limits->scalar_flop_per_s > 0;
    json_object_update_new(object,
                           json_pack("{sI so so so}", "threads", (json_int_t)limits->threads,
                                     "data_from", json_text_or_null(limits->data_from),
                                     "data_from_by", json_text_or_null(causes[limits->level_cause]),
                                     "roof", json_text_or_null(limits->roof)));
    set_figure(object, "roof_gflop_per_s", has_roof, limits->roof_flop_per_s / 1e9);
    set_figure(object, "roof_gbyte_per_s", has_roof, limits->roof_byte_per_s / 1e9);
    set_figure(object, "share_of_roof", has_roof, limits->share_of_roof);
    set_figure(object, "saving_s", has_roof, loop_saving_s(row, limits));
    set_figure(object, "scalar_roof_gflop_per_s", is_scalar, limits->scalar_flop_per_s / 1e9);
    set_figure(object, "share_of_scalar_roof", is_scalar, loop_share_of_scalar_roof(row, limits));
}

static void add_verdict(json_t *object, const Selection *selection, const LoopRow *row,
                        const LoopLimits *limits) {
    g_autofree char *verdict = describe_limit(limits);
    g_autofree char *evidence = describe_evidence(selection, row, limits);
    json_t *shares = json_object();
    for (Limit limit = 0; limit < LIMIT_KINDS; limit++)
        set_figure(shares, limit_keys[limit], true, limits->shares[limit]);
    const char *key = limits->doubt ? "unknown" : limit_keys[limits->limit];
    json_object_update_new(object, json_pack("{so so so so}", "limit",
                                             json_text_or_null(verdict ? key : NULL), "verdict",
                                             json_text_or_null(verdict), "evidence",
                                             json_text_or_null(evidence), "limit_shares",
                                             json_if(limits->roof, shares)));
}

json_t *json_loop(const Selection *selection, const LoopRow *row, const LoopLimits *limits) {
    json_t *object = json_identity(selection, row);
    set_figure(object, "seconds", true, row->self.seconds);
    set_figure(object, "total_s", true, row->total.seconds);
    set_figure(object, "cpu_s", true, row->self.cpu_s);
    json_object_set_new(object, "samples", json_count(row->self.samples));
    json_add_share(object, "share", share_of(&row->self, &selection->population));
    add_work(object, row);
    add_shape(object, profile_loop_at(selection->profile, row->loop));
    add_roof(object, row, limits);
    add_verdict(object, selection, row, limits);
    return object;
}

json_t *json_loop_coverage(const Report *report) {
    g_auto(Loops) built = loops_build(report->selection);
    const Loops *loops = &built;
    const bool is_on = loops->counting != COUNTING_OFF;
    json_t *object = json_object();
    set_figure(object, "not_measured_s", is_on, loops_gap_s(loops));
    json_t *gaps = json_object();
    for (unsigned gap = 0; gap < GAP_KINDS; gap++)
        if (loops->gap_s[gap] > 0) set_figure(gaps, gap_name(gap).key, true, loops->gap_s[gap]);
    json_object_set_new(object, "not_measured_by_cause", gaps);
    set_figure(object, "uncounted_arithmetic_s", is_on, loops->other_arithmetic_s);
    g_autoptr(GPtrArray) notes = describe_loop_coverage(report, loops);
    json_t *list = json_array();
    for (unsigned i = 0; i < notes->len; i++)
        json_array_append_new(list, json_text(notes->pdata[i]));
    json_object_set_new(object, "notes", list);
    return object;
}

static void add_rows(const Report *report, const Selection *selection, int64_t thread, void *list) {
    g_auto(Loops) loops = loops_build(selection);
    Omitted omitted;
    g_autoptr(GPtrArray) rows = loops_choose(&loops, selection, &report->rows, &omitted);
    for (unsigned i = 0; i < rows->len; i++) {
        const LoopLimits limits = loop_limits(selection->profile, rows->pdata[i], report->machine);
        json_t *row = json_loop(selection, rows->pdata[i], &limits);
        json_add_thread(row, selection->profile, thread);
        json_array_append_new(list, json_with_hosts(row, report));
    }
}

void loops_add_json(const Report *report, json_t *whole) {
    json_t *list = json_array();
    for (unsigned i = 0; i < report_kind_count(report); i++) {
        const Report kind = report_of_kind(report, i);
        for_each_part(&kind, add_rows, list);
    }
    json_object_set_new(whole, "loops", list);
    json_object_set_new(whole, "coverage", json_loop_coverage(report));
}
