/* Gathers a profile's data. Whole tables are those of the report's JSON, so the two agree. */
#include "present/page/page.h"

#include "present/json/json.h"
#include "present/text/views.h"

enum { LEAST_BUDGET = 30000, BUDGET_PER_PROCESS = 4000, MOST_BUDGET = 260000, MOST_ROWS = 2000 };

/* The roofs of one caller, for the threads and precision of a row. */
static json_t *json_ceilings(const MachineFacts *machine, const RooflineRow *row) {
    const unsigned cores = row->threads * row->sharers;
    json_t *levels = json_object();
    for (unsigned i = 0; i <= machine->cache_count; i++) {
        const double each =
            i == machine->cache_count
                ? 1e12
                : (double)machine->caches[i].bytes / 2 / machine_cache_sharers(machine, i, cores);
        const Roof roof =
            machine_roof(machine, (Workload){row->precision, cores, each * cores, 0, 1, false});
        if (each > 0)
            json_object_set_new(levels, roof.name, json_real(roof.byte_per_s / row->sharers / 1e9));
    }
    return levels;
}

static void add_roofline(json_t *data, const Report *report, GPtrArray *by_shape) {
    g_auto(Roofline) roofline = report_roofline(report, by_shape);
    json_t *ceilings = json_object();
    for (unsigned i = 0; i < roofline.rows->len; i++) {
        const RooflineRow *row = AT(roofline.rows, RooflineRow, i);
        g_autofree char *key = g_strdup_printf("%u %u", row->threads, row->sharers);
        if (!json_object_get(ceilings, key))
            json_object_set_new(ceilings, key, json_ceilings(report->machine, row));
    }
    json_object_set_new(data, "ceilings", ceilings);
    roofline_add_built_json(report, &roofline, data);
}

/* Returns how many there were. */
static size_t keep_first_rows(json_t *rows) {
    const size_t count = json_array_size(rows);
    for (size_t i = count; i > MOST_ROWS; i--) json_array_remove(rows, i - 1);
    return count;
}

static json_t *json_marks(const MarkName *marks) {
    json_t *list = json_array();
    for (; marks->key; marks++)
        json_array_append_new(list, json_pack("[sss]", marks->key, marks->sign, marks->meaning));
    return list;
}

static void add_tables(json_t *data, const Report *report) {
    json_t *summary = json_array();
    g_auto(OpTables) tables = op_tables_build(report->selection);
    Report brief = *report;
    brief.rows.min_share = SUMMARY_MIN_PERCENT / 100.0;
    summary_add_json(&brief, summary);
    ranks_add_json(&brief, data);
    json_t *ops = ops_json(report, tables.by_shape);
    regions_add_json(report, data);
    const size_t shapes = keep_first_rows(ops);
    json_object_update_new(
        data, json_pack("{so so sI so so}", "summary", summary, "ops", ops, "shapes",
                        (json_int_t)shapes, "findings", json_findings(report->selection, &tables),
                        "no_ops", json_text_or_null(report->selection->profile->no_ops_note)));
    json_object_set_new(data, "marks",
                        json_pack("{so so so}", "ops", json_marks(operation_marks), "regions",
                                  json_marks(region_marks), "roofline",
                                  json_marks(roofline_marks)));
    if (report->machine) add_roofline(data, report, tables.by_shape);
    keep_first_rows(json_object_get(data, "roofline"));
}

static void add_code(json_t *data, Frames *frames, const Selection *whole) {
    Query query = *whole->query;
    query.time = TIME_WALL;
    query.by_line = query.by_address = true;
    query.hide_libraries = false;
    g_autoptr(Selection) selection = selection_new(whole->profile, &query, whole->threads);
    json_object_set_new(data, "line_facts", page_line_facts(frames, selection));
    json_object_set_new(data, "line_flops", page_line_flops(frames, selection));
    json_object_set_new(data, "listings", page_listings(frames, selection));
}

json_t *page_of_profile(const Report *report, const PageOptions *options) {
    const Selection *selection = report->selection;
    const Query *query = selection->query;
    json_t *data = json_overview(selection, true);
    add_tables(data, report);
    g_auto(Frames) frames = frames_new(selection);
    g_auto(Overview) overview = overview_of(selection);
    const unsigned budget =
        options->budget ? options->budget
                        : CLAMP(BUDGET_PER_PROCESS * overview.processes, LEAST_BUDGET, MOST_BUDGET);
    json_object_set_new(data, "wall", page_samples(&frames, selection, TIME_WALL));
    json_object_set_new(data, "cpu", page_samples(&frames, selection, TIME_CPU));
    json_object_set_new(data, "timeline", page_timeline(&frames, selection, budget));
    add_code(data, &frames, selection);
    json_object_update_new(
        data, json_pack("{sO sO sO so so sb si sf sf so}", "functions", frames.functions, "frames",
                        frames.frames, "nodes", frames.nodes, "files", page_files(&frames),
                        "command", json_text(options->command), "is_sampled", overview.is_sampled,
                        "rank_count", (int)overview.ranks, "start_s", query->start_s,
                        "launcher_cpu_s", overview.launcher_cpu_s, "end_s",
                        json_if(query->end_s < G_MAXDOUBLE, json_real(query->end_s))));
    return json_pack("{so so}", "profile", data, "machine",
                     report->machine ? machine_to_json(report->machine) : json_null());
}
