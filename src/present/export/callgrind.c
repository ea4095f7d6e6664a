/* The Callgrind format: a call graph, with costs on its lines and on its calls.

   Readers take a function's total to be the sum of the calls to it. So that this is the report's
   total, every stack hangs from one root, and a stack charges only its first call to a function. */
#include "present/export/export.h"

#include "present/wording/phrases.h"

#include <inttypes.h>
#include <string.h>

/* Each is a number in its Names. Functions that a reader could not tell apart are one node. */
typedef struct {
    uint32_t module, file, name;
    uint32_t line;
    uint64_t last_path;
} Node;

/* Numbers from 1. The format spells a name out once, and then gives its number. */
typedef struct {
    GHashTable *numbers;
    GPtrArray *texts;
    GHashTable *spelt;
} Names;

/* The cost of a line's own code, or of its calls to one function. */
typedef struct {
    uint64_t address;
    uint32_t node, file, line;
    uint32_t callee; /* a node plus 1, or 0 */
    double seconds;
    uint64_t samples;
} Cost;

typedef struct {
    const Selection *whole;
    FILE *file;
    Names modules, files, functions;
    GArray *nodes;
    GHashTable *node_named; /* the three numbers, as text -> index + 1 */
    GHashTable *sites;      /* location -> a Cost with no callee, and nothing in it */
    GTree *costs;           /* in the order of writing */
    uint64_t path_count;
} Graph;

static Names names_new(void) {
    return (Names){g_hash_table_new(g_str_hash, g_str_equal),
                   g_ptr_array_new_with_free_func(g_free), number_table_new(NULL)};
}

static void names_clear(Names *names) {
    g_hash_table_unref(names->numbers);
    g_ptr_array_unref(names->texts);
    g_hash_table_unref(names->spelt);
}

static uint32_t number_for(Names *names, const char *text) {
    g_autofree char *clean = printable(text[strspn(text, " ")] ? text : "???");
    uint64_t number = 0;
    if (assign_id(names->numbers, clean, &number))
        g_ptr_array_add(names->texts, g_steal_pointer(&clean));
    return (uint32_t)number;
}

static uint32_t file_number(Graph *graph, uint32_t file) {
    return number_for(&graph->files, AT(graph->whole->profile->files, ProfileFile, file)->path);
}

static uint32_t node_for(Graph *graph, uint32_t location) {
    const Profile *profile = graph->whole->profile;
    const ProfileFunction *function = profile_function_at(profile, location);
    /* Assembly has lines, and no declaration. */
    const uint32_t file =
        function->file ? function->file : profile_place_of(profile, location)->file;
    const Node node = {number_for(&graph->modules, profile_module_at(profile, location)->path),
                       file_number(graph, file), number_for(&graph->functions, function->name),
                       function->line, 0};
    g_autofree char *key = g_strdup_printf("%u %u %u", node.module, node.file, node.name);
    uint64_t id = 0;
    if (assign_id(graph->node_named, key, &id)) {
        g_steal_pointer(&key);
        g_array_append_val(graph->nodes, node);
    }
    return (uint32_t)id - 1;
}

static Cost site_of(Graph *graph, uint32_t location) {
    const Cost *known = g_hash_table_lookup(graph->sites, KEY(location));
    if (known) return *known;
    const ProfilePlace *place = profile_place_of(graph->whole->profile, location);
    Cost site = {.address = export_address(graph->whole, location),
                 .node = node_for(graph, location),
                 .line = place->line};
    site.file =
        place->line ? file_number(graph, place->file) : AT(graph->nodes, Node, site.node)->file;
    g_hash_table_insert(graph->sites, KEY(location), copy_of(&site, sizeof site));
    return site;
}

static int compare_costs(gconstpointer a, gconstpointer b, gpointer unused) {
    (void)unused;
    const Cost *left = a;
    const Cost *right = b;
    const uint64_t pairs[][2] = {{left->node, right->node},
                                 {left->file, right->file},
                                 {left->line, right->line},
                                 {left->address, right->address},
                                 {left->callee, right->callee}};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][0] != pairs[i][1]) return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

static void charge(Graph *graph, Cost site, const Tally *tally) {
    Cost *cost = g_tree_lookup(graph->costs, &site);
    if (!cost) {
        cost = copy_of(&site, sizeof site);
        g_tree_insert(graph->costs, cost, cost);
    }
    cost->seconds += tally->seconds;
    cost->samples += tally->samples;
}

/* Returns the site that is called. */
static Cost add_call(Graph *graph, Cost from, uint32_t location, const Tally *tally) {
    const Cost to = site_of(graph, location);
    Node *callee = AT(graph->nodes, Node, to.node);
    from.callee = to.node + 1;
    charge(graph, from, callee->last_path == graph->path_count ? &(Tally){0} : tally);
    callee->last_path = graph->path_count;
    return to;
}

static void add_part(const Report *report, const Selection *selection, int64_t thread,
                     void *context) {
    (void)report;
    Graph *graph = context;
    const Cost root = site_of(graph, profile_marker(selection->profile, "[all]"));
    const uint32_t thread_frame =
        thread < 0 ? 0 : export_thread_frame(selection->profile, (uint32_t)thread);
    for (unsigned i = 0; i < selection->paths->len; i++) {
        const Path *path = AT(selection->paths, Path, i);
        graph->path_count++;
        Cost site = thread < 0 ? root : add_call(graph, root, thread_frame, &path->tally);
        for (uint32_t depth = 0; depth < path->frame_count; depth++)
            site = add_call(graph, site, path_frame(selection, path, depth), &path->tally);
        charge(graph, site, &path->tally);
    }
}

static void write_name(FILE *file, const char *key, Names *names, uint32_t number) {
    const bool is_new = g_hash_table_add(names->spelt, KEY(number));
    fprintf(file, "%s=(%u)%s%s\n", key, number, is_new ? " " : "",
            is_new ? (const char *)names->texts->pdata[number - 1] : "");
}

static void write_position(const Graph *graph, uint64_t address, uint32_t line) {
    if (graph->whole->query->by_address) fprintf(graph->file, "0x%" PRIx64 " ", address);
    fprintf(graph->file, "%u", line);
}

/* The format needs a count of calls, which samples do not give. With 0, callgrind_annotate would
   take the cost for the caller's own. */
static void write_call(Graph *graph, const Cost *cost) {
    const Node *callee = AT(graph->nodes, Node, cost->callee - 1);
    if (callee->module != AT(graph->nodes, Node, cost->node)->module)
        write_name(graph->file, "cob", &graph->modules, callee->module);
    if (callee->file != cost->file) write_name(graph->file, "cfi", &graph->files, callee->file);
    write_name(graph->file, "cfn", &graph->functions, callee->name);
    fputs("calls=1 ", graph->file);
    write_position(graph, 0, callee->line);
    fputc('\n', graph->file);
}

static gboolean list_cost(gpointer key, gpointer cost, gpointer costs) {
    (void)key;
    g_ptr_array_add(costs, cost);
    return false;
}

/* callgrind_annotate stumbles on a source file that has only calls, so such a file gets a line
   whose own cost is 0. */
static void give_each_file_a_cost(Graph *graph) {
    g_autoptr(GPtrArray) costs = g_ptr_array_new();
    g_autoptr(GHashTable) files = number_table_new(NULL);
    g_tree_foreach(graph->costs, list_cost, costs);
    for (unsigned i = 0; i < costs->len; i++) {
        const Cost *cost = costs->pdata[i];
        if (!cost->callee) g_hash_table_add(files, KEY(cost->file));
    }
    for (unsigned i = 0; i < costs->len; i++) {
        const Cost *call = costs->pdata[i];
        const Cost own = {call->address, call->node, call->file, call->line, 0, 0, 0};
        if (own.line && g_hash_table_add(files, KEY(own.file))) charge(graph, own, &(Tally){0});
    }
}

static void write_costs(Graph *graph) {
    uint64_t total_ns = 0;
    uint64_t total_samples = 0;
    uint32_t last_node = UINT32_MAX;
    uint32_t last_file = 0;
    g_autoptr(GPtrArray) costs = g_ptr_array_new();
    g_tree_foreach(graph->costs, list_cost, costs);
    for (unsigned i = 0; i < costs->len; i++) {
        const Cost *cost = costs->pdata[i];
        const Node *node = AT(graph->nodes, Node, cost->node);
        if (cost->node != last_node) {
            fputc('\n', graph->file);
            write_name(graph->file, "ob", &graph->modules, node->module);
            write_name(graph->file, "fl", &graph->files, last_file = node->file);
            write_name(graph->file, "fn", &graph->functions, node->name);
        }
        if (cost->file != last_file) write_name(graph->file, "fi", &graph->files, cost->file);
        last_node = cost->node;
        last_file = cost->file;
        if (cost->callee) write_call(graph, cost);
        write_position(graph, cost->address, cost->line);
        fprintf(graph->file, " %" PRId64 " %" PRIu64 "\n", export_ns(cost->seconds), cost->samples);
        total_ns += cost->callee ? 0 : export_ns(cost->seconds);
        total_samples += cost->callee ? 0 : cost->samples;
    }
    fprintf(graph->file, "\ntotals: %" PRIu64 " %" PRIu64 "\n", total_ns, total_samples);
}

static void write_field(FILE *file, const char *key, const char *text) {
    g_autofree char *clean = printable(text);
    fprintf(file, "%s: %s\n", key, clean);
}

static void write_header(const Selection *selection, FILE *file) {
    g_auto(Overview) overview = overview_of(selection);
    const GArray *runs = selection->profile->runs;
    const bool is_cpu = selection->query->time == TIME_CPU;
    const char *event = is_cpu ? "CpuNs" : "WallNs";
    fputs("# callgrind format\nversion: 1\ncreator: flopwatch " FLOPWATCH_VERSION "\n", file);
    write_field(file, "cmd", runs->len ? AT(runs, ProfileRun, 0)->command : overview.name);
    write_field(file, "desc: Calls", "not counted; each is shown as 1");
    for (unsigned i = 0; i < overview.warnings->len; i++)
        write_field(file, "desc: Warning", overview.warnings->pdata[i]);
    fprintf(file, "positions: %sline\nevent: %s : %s time in nanoseconds\nevents: %s Samples\n",
            selection->query->by_address ? "instr " : "", event, is_cpu ? "CPU" : "Elapsed", event);
}

bool callgrind_export(const Report *report, FILE *file, GError **error) {
    (void)error;
    g_autoptr(GArray) nodes = ARRAY_OF(Node);
    g_autoptr(GHashTable) node_named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) sites = number_table_new(g_free);
    g_autoptr(GTree) costs = g_tree_new_full(compare_costs, NULL, g_free, NULL);
    Graph graph = {report->selection,
                   file,
                   names_new(),
                   names_new(),
                   names_new(),
                   nodes,
                   node_named,
                   sites,
                   costs,
                   0};
    for_each_part(report, add_part, &graph);
    give_each_file_a_cost(&graph);
    write_header(report->selection, file);
    write_costs(&graph);
    names_clear(&graph.modules);
    names_clear(&graph.files);
    names_clear(&graph.functions);
    return true;
}
