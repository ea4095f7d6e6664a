#include "model/tables/roofline.h"

#include "abi/routines.h"
#include "code/names/routine_names.h"
#include "model/tables/regions.h"
#include "model/tables/thread_counts.h"

#include <math.h>
#include <string.h>

typedef struct {
    const Selection *selection;
    const MachineFacts *machine;
    unsigned most_threads;
    GArray *rows;
} Builder;

/* One caller's part of what all the sharers can do together. */
static bool try_roof(const MachineFacts *machine, RooflineRow *row, bool only_reads) {
    const unsigned sharers = CLAMP(machine->cores / row->threads, 1, row->sharers);
    row->sharers = sharers;
    row->roof =
        machine_roof(machine, (Workload){.precision = row->precision,
                                         .threads = row->threads * sharers,
                                         .working_set_bytes = row->working_set_bytes * sharers,
                                         .flops = row->flops * sharers,
                                         .bytes = row->bytes * sharers,
                                         .only_reads = only_reads});
    row->roof.flop_per_s /= sharers;
    row->roof.byte_per_s /= sharers;
    return roofline_share(row) <= row->roof.headroom;
}

/* Before a count is called wrong, each thing that is not known for certain is tried the other way:
   callers may have taken turns, data may be updated in place, and workers may have gone unseen. */
static bool find_roof(const Builder *builder, RooflineRow *row, bool only_reads) {
    if (try_roof(builder->machine, row, only_reads)) return true;
    row->sharers = 1;
    if (try_roof(builder->machine, row, only_reads)) return true;
    RooflineRow other = *row;
    other.working_set_bytes /= only_reads ? 1 : 2;
    bool fits = try_roof(builder->machine, &other, only_reads);
    if (!fits && builder->most_threads > row->threads) {
        other.threads = builder->most_threads;
        other.has_guessed_threads = true;
        fits = try_roof(builder->machine, &other, only_reads);
    }
    if (fits) *row = other;
    return fits;
}

/* Takes over the title. */
static void add_row(Builder *builder, RooflineRow row, bool only_reads) {
    row.is_impossible = !find_roof(builder, &row, only_reads);
    RooflineRow single = row;
    single.precision = PRECISION_SINGLE;
    row.fits_single = row.is_impossible && row.region && find_roof(builder, &single, only_reads);
    if (row.roof.seconds > 0)
        g_array_append_val(builder->rows, row);
    else
        g_free(row.title);
}

static Formula formula_of(const ProfileOperation *operation) {
    g_autofree char *symbol = g_strconcat(operation->name, "_", NULL);
    RoutineSymbol known;
    return recognise_symbol(symbol, &known) ? routines[known.routine].formula : NO_FORMULA;
}

/* The bytes moved count twice what is updated in place. */
static double distinct_part(Formula formula) {
    if (formula == AXPY) return 2.0 / 3;
    return formula == SCAL || formula == REAL_SCAL || formula == ROT || formula == SWAP ||
                   (formula >= GER && formula <= SYR2)
               ? 0.5
               : 1;
}

static bool mostly_reads(Formula formula) {
    return formula == DOT || formula == NRM2 || formula == ASUM ||
           (formula >= IAMAX && formula <= TBMV);
}

static void free_callers(gpointer callers) {
    callers_clear(callers);
    g_free(callers);
}

/* Callers by the identity of outermost operations. */
static GHashTable *find_callers(const Selection *selection) {
    const Profile *profile = selection->profile;
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_callers);
    g_autofree Callers **of = g_new0(Callers *, profile->operations->len);
    for (unsigned i = 0; i < profile->calls->len; i++) {
        const Calls *calls = AT(profile->calls, Calls, i);
        const ProfileOperation *operation =
            AT(profile->operations, ProfileOperation, calls->operation);
        if (operation->parent || !selection_has_thread(selection, calls->thread) ||
            calls_part(selection, calls) <= 0)
            continue;
        if (!of[calls->operation]) {
            g_autofree char *identity = operation_identity(operation);
            if (!g_hash_table_contains(table, identity))
                g_hash_table_insert(table, g_strdup(identity), g_new0(Callers, 1));
            of[calls->operation] = g_hash_table_lookup(table, identity);
        }
        callers_add(of[calls->operation], calls->thread, calls->start_s, calls->end_s);
    }
    return table;
}

static void add_operations(Builder *builder, const GPtrArray *operations) {
    g_autoptr(GHashTable) callers = find_callers(builder->selection);
    for (unsigned i = 0; i < operations->len; i++) {
        const OpRow *row = operations->pdata[i];
        const OpTotals *totals = &row->totals;
        if (totals->lacks_flops || totals->seconds <= 0 || totals->calls <= 0) continue;
        const Formula formula = formula_of(row->operation);
        g_autofree char *identity = operation_identity(row->operation);
        const char precision = *row->operation->precision;
        add_row(builder,
                (RooflineRow){.operation = row,
                              .title = operation_title(row->operation, true),
                              .calls = (double)totals->calls,
                              .seconds = totals->seconds,
                              .flops = (double)totals->flops,
                              .bytes = (double)totals->bytes,
                              .precision = precision == 's' || precision == 'c' ? PRECISION_SINGLE
                                                                                : PRECISION_DOUBLE,
                              .working_set_bytes =
                                  (double)(totals->bytes / totals->calls) * distinct_part(formula),
                              .threads = row->threads,
                              .sharers = callers_at_once(g_hash_table_lookup(callers, identity),
                                                         builder->selection->profile),
                              .is_rough = op_row_is_too_short(row)},
                mostly_reads(formula));
    }
}

/* By region. */
static GArray *find_region_callers(const Selection *selection) {
    GArray *callers = g_array_set_size(ARRAY_OF(Callers), selection->profile->regions->len);
    g_array_set_clear_func(callers, (GDestroyNotify)callers_clear);
    for (unsigned i = 0; i < selection->processes->len; i++) {
        const ProfileProcess *process = selection_process(selection, i);
        for (unsigned j = 0; process->regions && j < process->regions->periods->len; j++) {
            const RegionPeriod *period = AT(process->regions->periods, RegionPeriod, j);
            if (selection_has_thread(selection, period->thread))
                callers_add(AT(callers, Callers, period->region), period->thread,
                            period->start_s + process->shift_s, period->end_s + process->shift_s);
        }
    }
    return callers;
}

/* An added region ran on a device, which has other roofs. */
static void add_regions(Builder *builder, Precision precision) {
    const Profile *profile = builder->selection->profile;
    g_autoptr(GArray) rows = region_rows_build(builder->selection);
    if (!rows->len) return;
    g_autoptr(GArray) callers = find_region_callers(builder->selection);
    g_autofree uint32_t *threads = threads_by_region(builder->selection);
    for (unsigned i = 0; i < rows->len; i++) {
        const RegionRow *row = AT(rows, RegionRow, i);
        const ProfileRegion *region = profile_region_at(profile, row->region);
        const RegionTotals *totals = &row->totals;
        if (region->kind != REGION_TIMED || totals->seconds <= 0 || totals->calls <= 0) continue;
        add_row(
            builder,
            (RooflineRow){.region = row->region,
                          .title = g_strdup(region->title),
                          .calls = (double)totals->calls,
                          .seconds = totals->seconds,
                          .flops = (double)totals->flops,
                          .bytes = (double)totals->bytes,
                          .precision = precision,
                          .working_set_bytes = (double)(totals->bytes / totals->calls),
                          .threads = threads[row->region],
                          .sharers = callers_at_once(AT(callers, Callers, row->region), profile),
                          .is_rough = region_row_is_too_short(row) || region_row_is_inflated(row)},
            false);
    }
}

static int compare_savings(gconstpointer a, gconstpointer b) {
    const RooflineRow *left = a;
    const RooflineRow *right = b;
    if (left->is_impossible != right->is_impossible) return left->is_impossible ? 1 : -1;
    return (roofline_saving_s(left) < roofline_saving_s(right)) -
           (roofline_saving_s(left) > roofline_saving_s(right));
}

static void row_clear(void *row) {
    g_free(((RooflineRow *)row)->title);
}

Roofline roofline_build(const Selection *selection, GPtrArray *by_shape,
                        const MachineFacts *machine, Precision region_precision) {
    Roofline roofline = {ARRAY_OF(RooflineRow), g_ptr_array_ref(by_shape),
                         machine && machine_was_busy(machine)};
    g_array_set_clear_func(roofline.rows, row_clear);
    if (!machine) return roofline;
    Builder builder = {selection, machine,
                       MIN(most_possible_threads(selection), MAX(machine->cores, 1)),
                       roofline.rows};
    add_operations(&builder, roofline.operations);
    add_regions(&builder, region_precision);
    g_array_sort(roofline.rows, compare_savings);
    return roofline;
}

void roofline_clear(Roofline *roofline) {
    g_array_unref(roofline->rows);
    g_ptr_array_unref(roofline->operations);
}

Attained roofline_of_operation(const Roofline *roofline, const OpRow *row) {
    g_autofree char *title = operation_title(row->operation, true);
    Attained attained = {0};
    for (unsigned i = 0; !row->totals.lacks_flops && i < roofline->rows->len; i++) {
        const RooflineRow *placed = AT(roofline->rows, RooflineRow, i);
        const ProfileOperation *other = placed->operation ? placed->operation->operation : NULL;
        if (!other || strcmp(other->name, row->operation->name) != 0 ||
            strcmp(other->precision, row->operation->precision) != 0 ||
            (row->has_one_shape && strcmp(placed->title, title) != 0))
            continue;
        attained.share += placed->roof.seconds / row->totals.seconds;
        attained.is_impossible |= placed->is_impossible;
    }
    attained.is_impossible &= attained.share > 1;
    return attained;
}

Attained roofline_of_region(const Roofline *roofline, uint32_t region) {
    for (unsigned i = 0; i < roofline->rows->len; i++) {
        const RooflineRow *row = AT(roofline->rows, RooflineRow, i);
        if (row->region == region) return (Attained){roofline_share(row), row->is_impossible};
    }
    return (Attained){0};
}
