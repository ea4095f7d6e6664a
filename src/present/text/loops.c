/* The loops view: the time and the measured work of each hot loop. */
#include "model/tables/loops.h"

#include "present/json/json.h"
#include "present/text/views.h"
#include "present/wording/figures.h"
#include "present/wording/phrases.h"

#include <math.h>

void loops_print(const Report *report, Terminal *terminal) {
    const Selection *selection = report->selection;
    g_auto(Loops) loops = loops_build(selection);
    Omitted omitted;
    g_autoptr(GPtrArray) rows = loops_choose(&loops, selection, &report->rows, &omitted);
    for (unsigned i = 0; i < rows->len; i++) {
        const LoopRow *row = rows->pdata[i];
        print_seconds(terminal, row->self.seconds);
        print_rate(terminal, row->flop_per_s.value / 1e9, false);
        print_rate(terminal, row->byte_per_s / 1e9, false);
        terminal_print(terminal, STYLE_BOLD, "  %s:%u",
                       profile_function_at(selection->profile, row->compiled)->name,
                       loop_row_place(selection, row)->line);
        terminal_end_line(terminal);
    }
}

static json_t *json_loop(const Selection *selection, const LoopRow *row) {
    static const char *const accesses[] = {"fixed", "unit_stride", "strided", "indirect"};
    const Profile *profile = selection->profile;
    const ProfileLoop *loop = profile_loop_at(profile, row->loop);
    const ProfilePlace *place = loop_row_place(selection, row);
    const LoopShape shape = loop_shape(loop);
    const double known = row->is_measured ? 1 : NAN;
    const double timed = row->measured_s > 0 ? 1e-9 : NAN;
    return json_pack(
        "{si so so si sI si so sf sI so so so so so so so so so so so so so si}", "id",
        (int)row->loop, "function", json_text(profile_function_at(profile, row->compiled)->name),
        "file", json_text(AT(profile->files, ProfileFile, place->file)->path), "line",
        (int)place->line, "address", (json_int_t)loop->header, "depth", (int)loop->depth, "parent",
        json_if(loop->parent, json_integer(loop->parent)), "seconds", row->self.seconds, "samples",
        (json_int_t)row->self.samples, "flops", json_figure(known * row->flops.value), "flops_low",
        json_figure(known * row->flops.low), "flops_high", json_figure(known * row->flops.high),
        "bytes", json_figure(row->has_bytes ? row->bytes : NAN), "gflop_per_s",
        json_figure(timed * row->flop_per_s.value), "gflop_per_s_low",
        json_figure(timed * row->flop_per_s.low), "gflop_per_s_high",
        json_figure(timed * row->flop_per_s.high), "precision",
        json_if(shape.has_flops, json_string(precision_names[shape.precision])), "vector_bits",
        json_if(shape.has_flops, json_integer(shape.vector_bits)), "trips",
        json_if(shape.has_trips, json_real(shape.trips)), "access",
        json_if(shape.has_access, json_string(accesses[shape.access])), "footprint_bytes",
        json_if(loop->facts.footprint_bytes, json_count(loop->facts.footprint_bytes)), "data_from",
        json_null(), "threads", (int)row->threads);
}

void loops_add_json(const Report *report, json_t *whole) {
    g_auto(Loops) loops = loops_build(report->selection);
    Omitted omitted;
    g_autoptr(GPtrArray) rows = loops_choose(&loops, report->selection, &report->rows, &omitted);
    json_t *list = json_array();
    for (unsigned i = 0; i < rows->len; i++)
        json_array_append_new(list, json_loop(report->selection, rows->pdata[i]));
    json_object_set_new(whole, "loops", list);
}
