#include "model/compare/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const Measure *measure_in(const Comparison *comparison, unsigned run, MeasureKind kind,
                                 const char *name) {
    GHashTable *measures = comparison_run(comparison, run)->measures[kind];
    return measures ? g_hash_table_lookup(measures, name) : NULL;
}

static void change_free(void *pointer) {
    Change *change = pointer;
    g_free(change->time.runs);
    g_free(change->time_per_work.runs);
    g_free(change->measured.gflop.runs);
    g_free(change);
}

/* Each run's time is scaled to the most work that any did. False unless they all did some. */
static bool add_time_per_work(const Comparison *comparison, Change *change, WorkKind unit) {
    const unsigned count = comparison->runs->len;
    long double most = 0;
    for (unsigned i = 0; i < count; i++) {
        const Measure *measure = measure_in(comparison, i, change->kind, change->name);
        if (!measure || measure->work[unit] <= 0 || measure->time.seconds <= 0) return false;
        most = fmaxl(most, measure->work[unit]);
    }
    Series *series = &change->time_per_work;
    *series = (Series){.runs = g_new(Observation, count), .is_repeat = true};
    for (unsigned i = 0; i < count; i++) {
        const Measure *measure = measure_in(comparison, i, change->kind, change->name);
        const double scale = (double)(most / measure->work[unit]);
        series->runs[i] =
            (Observation){scale * measure->time.seconds, 0, scale * measure->time.delay_s,
                          scale * measure->time.running_s};
        series->is_repeat &= measure->work[unit] == most;
    }
    change->rate = (RateChange){.unit = unit, .before = (double)most, .after = (double)most};
    return true;
}

static void settle_rate(Change *change) {
    const Contrast *contrast = &change->time_per_work.contrast;
    RateChange *rate = &change->rate;
    rate->before /= contrast->before_s;
    rate->after /= contrast->after_s;
    rate->ratio = 1 / contrast->ratio;
    rate->ratio_low = 1 / contrast->ratio_high;
    rate->ratio_high = 1 / contrast->ratio_low;
    rate->verdict = contrast->verdict;
}

/* The total of a function that calls nothing would only repeat its self time. */
static bool repeats_self(const Comparison *comparison, const char *name) {
    for (unsigned i = 0; i < comparison->runs->len; i++) {
        const Measure *self = measure_in(comparison, i, MEASURE_SELF, name);
        const Measure *total = measure_in(comparison, i, MEASURE_TOTAL, name);
        if (total && total->time.seconds > 1.05 * (self ? self->time.seconds : 0)) return false;
    }
    return true;
}

/* Of a row, or of the whole if `change` is NULL. */
static WorkChange measured_change(const Comparison *comparison, const Change *change) {
    g_autofree Measured *runs = g_new0(Measured, comparison->runs->len);
    bool has_arithmetic = false;
    for (unsigned i = 0; i < comparison->runs->len; i++) {
        const RunMeasures *run = comparison_run(comparison, i);
        const Measure *measure =
            change ? measure_in(comparison, i, change->kind, change->name) : NULL;
        if (measure || !change) runs[i] = measure ? measure->measured : run->whole_work;
        has_arithmetic |= run->has_arithmetic;
    }
    return has_arithmetic ? work_change_new(runs, comparison->runs->len) : (WorkChange){0};
}

/* The choice of rows looks at all runs alike. Choosing by the difference between the sides would
   favour false alarms. */
static void add_change(Comparison *comparison, MeasureKind kind, const char *name) {
    if (kind == MEASURE_TOTAL && repeats_self(comparison, name)) return;
    Change *change = g_new(Change, 1);
    *change = (Change){
        .kind = kind, .name = name, .time.runs = g_new(Observation, comparison->runs->len)};
    double excess_s = 0;
    for (unsigned i = 0; i < comparison->runs->len; i++) {
        const Measure *measure = measure_in(comparison, i, kind, name);
        const bool is_after = i >= comparison->design.before;
        change->time.runs[i] =
            measure ? measure->time : comparison_run(comparison, i)->absent[kind];
        excess_s += change->time.runs[i].seconds -
                    comparison->min_share * comparison_run(comparison, i)->scale_s;
        for (WorkKind unit = 0; measure && unit < WORK_KINDS; unit++)
            change->work[is_after][unit] += measure->work[unit];
    }
    if (excess_s < 0) {
        comparison->small_rows++;
        change_free(change);
        return;
    }
    for (WorkKind unit = 0; unit < WORK_KINDS; unit++) {
        change->work[0][unit] /= comparison->design.before;
        change->work[1][unit] /= comparison->design.after;
        if (!change->time_per_work.runs) add_time_per_work(comparison, change, unit);
    }
    change->measured = measured_change(comparison, change);
    g_ptr_array_add(comparison->changes, change);
}

static void warn(Comparison *comparison, char *sentence) {
    if (g_ptr_array_find_with_equal_func(comparison->warnings, sentence, g_str_equal, NULL))
        g_free(sentence);
    else
        g_ptr_array_add(comparison->warnings, sentence);
}

static void add_changes(Comparison *comparison, MeasureKind kind) {
    static const char *const nouns[] = {"samples", "samples", "library calls", "regions"};
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    const RunMeasures *lacking = NULL;
    for (unsigned i = 0; i < comparison->runs->len; i++) {
        const RunMeasures *run = comparison_run(comparison, i);
        if (!run->measures[kind]) lacking = run;
        g_autoptr(GList) keys =
            run->measures[kind] ? g_hash_table_get_keys(run->measures[kind]) : NULL;
        for (const GList *key = keys; key; key = key->next) g_hash_table_add(names, key->data);
    }
    if (lacking && g_hash_table_size(names))
        warn(comparison, g_strdup_printf("%s has no record of %s, so they are not compared.",
                                         lacking->paths[0], nouns[kind]));
    g_autoptr(GList) keys = lacking ? NULL : g_hash_table_get_keys(names);
    for (const GList *key = keys; key; key = key->next) add_change(comparison, kind, key->data);
}

/* No side may have more than two turns in a row, or more in proportion if it has more runs. */
static bool are_by_turns(const Comparison *comparison) {
    const Design *design = &comparison->design;
    g_autoptr(GArray) starts = ARRAY_OF(uint64_t);
    for (unsigned i = 0; i < comparison->runs->len; i++)
        g_array_append_vals(
            starts,
            &(uint64_t){comparison_run(comparison, i)->start_us << 1 | (i >= design->before)}, 1);
    sort_by_address(starts);
    const unsigned counts[] = {design->before, design->after};
    for (unsigned i = 0, in_a_row = 0; i < starts->len; i++) {
        const bool side = *AT(starts, uint64_t, i) & 1;
        in_a_row = i && side == (*AT(starts, uint64_t, i - 1) & 1) ? in_a_row + 1 : 1;
        if (in_a_row > 2 && in_a_row * counts[!side] > 2 * counts[side]) return false;
    }
    return true;
}

static Basis basis_of(const Comparison *comparison) {
    if (!design_has_enough_runs(&comparison->design)) return BASIS_FEW_RUNS;
    for (unsigned i = 0; i < comparison->runs->len; i++) {
        const RunMeasures *run = comparison_run(comparison, i);
        if (!run->start_us) return BASIS_UNKNOWN_ORDER;
        if (!g_str_equal(run->hosts, comparison_run(comparison, 0)->hosts))
            return BASIS_OTHER_HOSTS;
    }
    return are_by_turns(comparison) ? BASIS_MEASURED : BASIS_NOT_BY_TURNS;
}

static void warn_of_mismatches(Comparison *comparison) {
    const RunMeasures *first = comparison_run(comparison, 0);
    bool ranks_differ = false;
    bool hosts_differ = false;
    for (unsigned i = 0; i < comparison->runs->len; i++) {
        const RunMeasures *run = comparison_run(comparison, i);
        if (MAX(run->ranks, 1) != MAX(first->ranks, 1) && !ranks_differ) {
            ranks_differ = true;
            warn(
                comparison,
                g_strdup_printf(
                    "The number of ranks is %u in %s and %u in %s; rows are summed over the ranks.",
                    MAX(first->ranks, 1), first->paths[0], MAX(run->ranks, 1), run->paths[0]));
        }
        hosts_differ |= *run->hosts && *first->hosts && !g_str_equal(run->hosts, first->hosts);
        if (run->is_slowed != first->is_slowed)
            warn(comparison, g_strdup("Only some of the runs had --loops exact, which slows a "
                                      "program, so a change in time may be that."));
        if (run->exit_status > 0)
            warn(comparison, g_strdup_printf("%s: The program's exit status was %" PRId64 ".",
                                             run->paths[0], run->exit_status));
    }
    if (hosts_differ)
        warn(comparison,
             g_strdup("The runs were on different hosts, so a change may be the machine's."));
}

/* A warning that several runs have is given once. */
static void pass_on_warnings(Comparison *comparison) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < comparison->runs->len; i++) {
        const RunMeasures *run = comparison_run(comparison, i);
        for (unsigned j = 0; j < run->warnings->len; j++) {
            const char *text = run->warnings->pdata[j];
            unsigned others = 0;
            if (!g_hash_table_add(seen, (gpointer)text)) continue;
            for (unsigned k = i + 1; k < comparison->runs->len; k++)
                others += g_ptr_array_find_with_equal_func(comparison_run(comparison, k)->warnings,
                                                           text, g_str_equal, NULL);
            warn(comparison,
                 others ? g_strdup_printf("%s and %u more: %s", run->paths[0], others, text)
                        : g_strdup_printf("%s: %s", run->paths[0], text));
        }
    }
}

static int compare_changes(gconstpointer a, gconstpointer b) {
    const Change *left = *(Change *const *)a;
    const Change *right = *(Change *const *)b;
    const double left_s = fabs(left->time.contrast.after_s - left->time.contrast.before_s);
    const double right_s = fabs(right->time.contrast.after_s - right->time.contrast.before_s);
    if (left->kind != right->kind) return left->kind < right->kind ? -1 : 1;
    if (left_s != right_s) return left_s < right_s ? 1 : -1;
    return strcmp(left->name, right->name);
}

static void judge_measured(Comparison *comparison) {
    const unsigned count = comparison->changes->len + 1;
    g_autofree WorkChange **changes = g_new(WorkChange *, count);
    g_autofree const Contrast **times = g_new(const Contrast *, count);
    for (unsigned i = 0; i < count; i++) {
        Change *change = i ? comparison->changes->pdata[i - 1] : NULL;
        changes[i] = change ? &change->measured : &comparison->whole_measured;
        times[i] = change ? &change->time.contrast : &comparison->whole.contrast;
    }
    work_changes_judge(&comparison->design, changes, times, count);
}

static void judge(Comparison *comparison) {
    g_autoptr(GPtrArray) series = g_ptr_array_new();
    g_ptr_array_add(series, &comparison->whole);
    for (unsigned i = 0; i < comparison->changes->len; i++) {
        Change *change = comparison->changes->pdata[i];
        g_ptr_array_add(series, &change->time);
        if (change->time_per_work.runs) g_ptr_array_add(series, &change->time_per_work);
    }
    contrast_all(&comparison->design, (Series *const *)series->pdata, series->len);
    for (unsigned i = 0; i < comparison->changes->len; i++) {
        Change *change = comparison->changes->pdata[i];
        if (change->time_per_work.runs) settle_rate(change);
    }
    judge_measured(comparison);
    g_ptr_array_sort(comparison->changes, compare_changes);
}

Comparison *comparison_new(GPtrArray *runs, unsigned before, const ComparisonOptions *options) {
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){.runs = g_ptr_array_ref(runs),
                               .design = {before, runs->len - before, 1 - options->confidence, 0},
                               .min_share = options->min_share,
                               .whole.runs = g_new(Observation, runs->len),
                               .changes = g_ptr_array_new_with_free_func(change_free),
                               .warnings = g_ptr_array_new_with_free_func(g_free)};
    comparison->basis = options->drift >= 0 ? BASIS_STATED : basis_of(comparison);
    if (comparison->basis != BASIS_MEASURED)
        comparison->design.drift =
            options->drift >= 0 ? options->drift : DEFAULT_DRIFT_PERCENT / 100.0;
    for (unsigned i = 0; i < runs->len; i++)
        comparison->whole.runs[i] = comparison_run(comparison, i)->whole;
    for (MeasureKind kind = 0; kind < MEASURE_KINDS; kind++) add_changes(comparison, kind);
    comparison->whole_measured = measured_change(comparison, NULL);
    judge(comparison);
    warn_of_mismatches(comparison);
    pass_on_warnings(comparison);
    return comparison;
}

void comparison_free(Comparison *comparison) {
    g_ptr_array_unref(comparison->changes);
    g_ptr_array_unref(comparison->warnings);
    g_ptr_array_unref(comparison->runs);
    g_free(comparison->whole.runs);
    g_free(comparison->whole_measured.gflop.runs);
    g_free(comparison);
}

unsigned comparison_runs_needed(const Comparison *comparison) {
    enum { PLENTY = 8 }; /* more give no more splits */
    Design design = {2, 2, comparison->design.false_alarms, 0};
    while (design.before < PLENTY && !design_has_enough_runs(&design))
        design.before = ++design.after;
    return design.before;
}

GateVerdict comparison_gate(const Comparison *comparison, double limit) {
    const Contrast *whole = &comparison->whole.contrast;
    if (whole->verdict == VERDICT_SLOWER && whole->ratio_low > 1 + limit) return GATE_FAIL;
    return whole->ratio_high <= 1 + limit ? GATE_PASS : GATE_UNDECIDED;
}
