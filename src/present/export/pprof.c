/* pprof's gzipped protocol buffer. It is fully symbolised, so a reader needs no binaries. */
#include "present/export/export.h"

#include "present/wording/phrases.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pprof.pb-c.h>
#include <unistd.h>
#include <zlib.h>

typedef struct {
    const Report *report;
    const Profile *profile;
    GPtrArray *owned; /* all that the messages point to */
    GPtrArray *strings, *samples, *mappings, *locations, *functions;
    GHashTable *string_ids, *mapping_ids, *location_ids, *function_ids;
} Writer;

static void *own(Writer *writer, const void *value, size_t size) {
    void *copy = copy_of(value, size);
    g_ptr_array_add(writer->owned, copy);
    return copy;
}
#define OWN(writer, value) own(writer, &(value), sizeof(value))

/* A protocol buffer's strings must be UTF-8, and pprof prints them on terminals as they are. */
static int64_t string_index(Writer *writer, const char *text) {
    g_autofree char *clean = printable(text);
    uint64_t id = 0;
    if (assign_id(writer->string_ids, clean, &id))
        g_ptr_array_add(writer->strings, g_steal_pointer(&clean));
    return (int64_t)id - 1;
}

static uint64_t mapping_id(Writer *writer, uint32_t module) {
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    if (!module || !assign_id(writer->mapping_ids, KEY(module), &mapping.id)) return mapping.id;
    mapping.end = INT64_MAX;
    mapping.path = string_index(writer, AT(writer->profile->modules, ProfileModule, module)->path);
    /* These say that there is nothing more to look up, in a binary that may have been rebuilt. */
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    mapping.has_inlined_frames = true;
    g_ptr_array_add(writer->mappings, OWN(writer, mapping));
    return mapping.id;
}

/* A line has no file of its own here, so a function has an entry for each file of its lines. */
static uint64_t function_id(Writer *writer, uint32_t location) {
    const Profile *profile = writer->profile;
    const ProfileFunction *about = profile_function_at(profile, location);
    const ProfilePlace *place = profile_place_of(profile, location);
    const uint32_t file = place->line ? place->file : about->file;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    if (!assign_id(writer->function_ids,
                   pair_key(AT(profile->locations, ProfileLocation, location)->function, file),
                   &function.id))
        return function.id;
    function.name = string_index(writer, about->name);
    function.file = string_index(writer, AT(profile->files, ProfileFile, file)->path);
    function.first_line = file == about->file ? about->line : 0;
    g_ptr_array_add(writer->functions, OWN(writer, function));
    return function.id;
}

/* `frames` are those of one instruction, outermost first. */
static uint64_t location_id(Writer *writer, const uint32_t *frames, uint32_t count) {
    const Profile *profile = writer->profile;
    g_autoptr(GBytes) key = g_bytes_new(frames, count * sizeof *frames);
    Pprof__Location location = PPROF__LOCATION__INIT;
    if (!assign_id(writer->location_ids, key, &location.id)) return location.id;
    g_steal_pointer(&key);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (uint32_t i = count; i-- > 0;) {
        Pprof__Line line = PPROF__LINE__INIT;
        line.function = function_id(writer, frames[i]);
        line.line = profile_place_of(profile, frames[i])->line;
        g_ptr_array_add(lines, OWN(writer, line));
    }
    location.n_lines = count;
    location.lines = own(writer, lines->pdata, count * sizeof(void *));
    location.mapping = mapping_id(writer, profile_function_at(profile, *frames)->module);
    location.address = export_address(writer->report->selection, *frames);
    g_ptr_array_add(writer->locations, OWN(writer, location));
    return location.id;
}

/* Hidden frames may lie between the two. */
static bool is_inlined_into(const Profile *profile, uint32_t inner, uint32_t outer) {
    while (profile_place_of(profile, inner)->caller) {
        inner = AT(profile->locations, ProfileLocation, inner)->inlined_into;
        if (inner == outer) return true;
    }
    return false;
}

static void add_label(Writer *writer, GPtrArray *labels, const char *key, const char *text) {
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = string_index(writer, key);
    label.text = string_index(writer, text);
    if (label.text) g_ptr_array_add(labels, OWN(writer, label));
}

static void add_number_label(Writer *writer, GPtrArray *labels, const char *key, int64_t number) {
    g_autofree char *text = g_strdup_printf("%" PRId64, number);
    if (number >= 0) add_label(writer, labels, key, text);
}

/* Samples and time; then measured flops and bytes. */
static size_t count_columns(const Writer *writer) {
    return writer->report->selection->counting ? 4 : 2;
}

static int64_t rounded(double amount) {
    return llround(fmin(amount, 0x1p62));
}

/* `root` is a location to put above the path's frames, or NO_LOCATION. */
static void add_sample(Writer *writer, const Selection *selection, const Path *path, int64_t root,
                       GPtrArray *thread_labels) {
    static const char *const states[] = {"user", "kernel", "blocked", "waiting", "queued"};
    const uint32_t *frames = AT(selection->frames, uint32_t, path->first_frame);
    g_autoptr(GArray) ids = ARRAY_OF(uint64_t);
    for (uint32_t end = path->frame_count, first = end; first-- > 0;) {
        if (first && is_inlined_into(writer->profile, frames[first], frames[first - 1])) continue;
        g_array_append_vals(ids, &(uint64_t){location_id(writer, frames + first, end - first)}, 1);
        end = first;
    }
    if (root != NO_LOCATION)
        g_array_append_vals(ids, &(uint64_t){location_id(writer, &(uint32_t){(uint32_t)root}, 1)},
                            1);

    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    for (unsigned i = 0; i < thread_labels->len; i++)
        g_ptr_array_add(labels, thread_labels->pdata[i]);
    if (!selection_process(selection, 0)->is_unsampled)
        add_label(writer, labels, "state", states[path->activity.state]);
    add_label(writer, labels, "syscall", writer->profile->waits->pdata[path->activity.wait]);

    const int64_t values[] = {(int64_t)path->tally.samples, export_ns(path->tally.seconds),
                              rounded(path->tally.measured.flops),
                              rounded(path->tally.measured.bytes)};
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = ids->len;
    sample.locations = own(writer, ids->data, ids->len * sizeof(uint64_t));
    sample.n_values = count_columns(writer);
    sample.values = OWN(writer, values);
    sample.n_labels = labels->len;
    sample.labels = own(writer, labels->pdata, labels->len * sizeof(void *));
    g_ptr_array_add(writer->samples, OWN(writer, sample));
}

static void add_thread(const Report *by_thread, const Selection *selection, int64_t thread,
                       void *context) {
    (void)by_thread;
    Writer *writer = context;
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    add_number_label(writer, labels, "rank", selection_process(selection, 0)->rank);
    add_number_label(writer, labels, "thread",
                     AT(writer->profile->threads, ProfileThread, thread)->number);
    int64_t root = NO_LOCATION;
    if (writer->report->by_thread) root = export_thread_frame(selection->profile, (uint32_t)thread);
    for (unsigned i = 0; i < selection->paths->len; i++)
        add_sample(writer, selection, AT(selection->paths, Path, i), root, labels);
}

static Pprof__Unit *unit_of(Writer *writer, const char *quantity, const char *name) {
    Pprof__Unit unit = PPROF__UNIT__INIT;
    unit.quantity = string_index(writer, quantity);
    unit.unit = string_index(writer, name);
    return OWN(writer, unit);
}

/* pprof names a profile after its first mapping. Under a launcher there are several programs. */
static void map_program(Writer *writer, const char *name) {
    for (uint32_t i = 1; i < writer->profile->modules->len; i++) {
        const ProfileModule *module = AT(writer->profile->modules, ProfileModule, i);
        if (module->is_program && g_str_equal(module->name, name)) mapping_id(writer, i);
    }
}

static Pprof__Profile begin_message(Writer *writer) {
    const Selection *selection = writer->report->selection;
    g_auto(Overview) overview = overview_of(selection);
    string_index(writer, "");
    map_program(writer, overview.name);
    Pprof__Unit *columns[] = {
        unit_of(writer, "samples", "count"),
        unit_of(writer, selection->query->time == TIME_CPU ? "cpu" : "wall", "nanoseconds"), NULL,
        NULL};
    if (selection->counting) {
        columns[2] = unit_of(writer, "measured_flops", "count");
        columns[3] = unit_of(writer, "measured_bytes", "bytes");
    }
    g_autoptr(GArray) comments = ARRAY_OF(int64_t);
    for (unsigned i = 0; i < overview.warnings->len; i++)
        g_array_append_vals(comments, &(int64_t){string_index(writer, overview.warnings->pdata[i])},
                            1);

    Pprof__Profile message = PPROF__PROFILE__INIT;
    message.n_columns = count_columns(writer);
    message.columns = OWN(writer, columns);
    message.default_column = columns[1]->quantity;
    message.period_unit = columns[1];
    const GArray *runs = writer->profile->runs;
    if (runs->len && AT(runs, ProfileRun, 0)->rate_hz)
        message.period = export_ns(1 / (double)AT(runs, ProfileRun, 0)->rate_hz);
    if (selection->processes->len)
        message.start_ns = (int64_t)(selection_process(selection, 0)->origin_us * 1000);
    message.duration_ns = export_ns(overview.elapsed_s);
    message.n_comments = comments->len;
    message.comments = own(writer, comments->data, comments->len * sizeof(int64_t));
    return message;
}

static bool write_gzipped(const Pprof__Profile *message, FILE *file, GError **error) {
    g_autofree uint8_t *bytes = g_malloc(pprof__profile__get_packed_size(message));
    const size_t size = pprof__profile__pack(message, bytes);
    gzFile packed = gzdopen(dup(fileno(file)), "wb");
    const bool is_written = gzfwrite(bytes, 1, size, packed) == size;
    return (gzclose(packed) == Z_OK && is_written) ||
           fail(error, "cannot write the export: %s", g_strerror(errno));
}

bool pprof_export(const Report *report, FILE *file, GError **error) {
    if (isatty(fileno(file)))
        return fail(error, "pprof is a binary format; name a file, as in `-o profile.pb.gz`");
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autoptr(GPtrArray) mappings = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GHashTable) string_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) mapping_ids = number_table_new(NULL);
    g_autoptr(GHashTable) location_ids =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GHashTable) function_ids = number_table_new(NULL);
    Writer writer = {report,       report->selection->profile,
                     owned,        strings,
                     samples,      mappings,
                     locations,    functions,
                     string_ids,   mapping_ids,
                     location_ids, function_ids};
    Pprof__Profile message = begin_message(&writer);
    for_each_part(&(Report){.selection = report->selection, .by_thread = true}, add_thread,
                  &writer);

    message.n_strings = strings->len;
    message.strings = (char **)strings->pdata;
    message.n_samples = samples->len;
    message.samples = (Pprof__Sample **)samples->pdata;
    message.n_mappings = mappings->len;
    message.mappings = (Pprof__Mapping **)mappings->pdata;
    message.n_locations = locations->len;
    message.locations = (Pprof__Location **)locations->pdata;
    message.n_functions = functions->len;
    message.functions = (Pprof__Function **)functions->pdata;
    return write_gzipped(&message, file, error);
}
