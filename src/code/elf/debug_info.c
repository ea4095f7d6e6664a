#include "code/elf/debug_info.h"

#include "base/headroom.h"
#include "code/elf/binary.h"
#include "code/elf/dwarf_names.h"

#include <dwarf.h>
#include <errno.h>
#include <setjmp.h>
#include <string.h>
#include <unistd.h>

/* What libdw and we may allocate in reading a unit, for each of its bytes. Most is its lines. */
enum { MEMORY_PER_UNIT_BYTE = 16 };

/* libdw cannot go on from a failed allocation, and by default it exits. */
static _Thread_local jmp_buf on_no_memory;

__attribute__((noreturn)) static void escape_libdw(void) {
    longjmp(on_no_memory, 1);
}

/* An entry of the DWARF, and one stretch of its code. */
typedef struct {
    Range range;
    Dwarf_Die die;
} Span;

struct DebugInfo {
    Dwfl *session;           /* NULL once there has been no room */
    GBytes *image;           /* that it reads, or NULL */
    GArray *units;           /* Spans, sorted */
    GHashTable *subprograms; /* unit -> sorted Spans; made on first use */
    GHashTable *declared;    /* the bytes of an entry -> SourceFunction */
    GHashTable *unique;      /* GBytes of each SourceFunction and SourcePlace */
    GHashTable *line_files;  /* libdw's name of a file -> its path */
    GStringChunk *strings;
    const char *missing_part;
};

/* The linker leaves code that it discarded at address 0 or 1. */
static void add_spans(GArray *spans, Dwarf_Die *die) {
    Span span = {.die = *die};
    Dwarf_Addr base = 0;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(die, at, &base, &span.range.start, &span.range.end)) > 0;)
        if (span.range.start > 1 && span.range.end > span.range.start)
            g_array_append_val(spans, span);
}

static Span *find_span(const GArray *spans, uint64_t address) {
    const unsigned count = count_up_to(spans, address);
    Span *span = count ? AT(spans, Span, count - 1) : NULL;
    return span && range_has(span->range, address) ? span : NULL;
}

/* False if libdw ran out of memory. */
static bool list_units(Dwarf *dwarf, GArray *units) {
    dwarf_new_oom_handler(dwarf, escape_libdw);
    if (setjmp(on_no_memory)) return false;
    /* Not by .debug_aranges, which clang leaves out. */
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        if (root.addr) add_spans(units, &root);
    sort_by_address(units);
    return true;
}

/* The places that it has given stay valid. */
static void release_dwarf(DebugInfo *info) {
    g_array_set_size(info->units, 0);
    g_hash_table_remove_all(info->subprograms);
    g_hash_table_remove_all(info->declared);
    g_hash_table_remove_all(info->line_files);
    g_clear_pointer(&info->session, dwfl_end);
}

/* Takes over `session`. */
static DebugInfo *read_units(Dwfl *session, Dwfl_Module *module) {
    Dwarf_Addr bias = 0;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    if (!dwarf) {
        dwfl_end(session);
        return NULL;
    }
    DebugInfo *info = g_new(DebugInfo, 1);
    *info = (DebugInfo){.session = session,
                        .units = ARRAY_OF(Span),
                        .subprograms = number_table_new((GDestroyNotify)g_array_unref),
                        .declared = number_table_new(NULL),
                        .unique = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                        (GDestroyNotify)g_bytes_unref, NULL),
                        .line_files = number_table_new(NULL),
                        .strings = g_string_chunk_new(1 << 14)};
    if (!list_units(dwarf, info->units)) release_dwarf(info);
    return info;
}

DebugInfo *debug_info_open(const char *path, int fd) {
    static _Thread_local bool lacks_room; /* the session keeps its address */
    lacks_room = !elf_file_has_room_for_dwarf(fd);
    Dwfl_Module *module = NULL;
    Dwfl *session = lacks_room ? NULL : binary_begin_session(path, fd, &lacks_room, &module);
    if (!session) close(fd);
    DebugInfo *info = read_units(session, module);
    errno = lacks_room ? ENOMEM : 0;
    return info;
}

DebugInfo *debug_info_open_image(const char *name, GBytes *image) {
    g_autoptr(GBytes) copy = g_bytes_new(g_bytes_get_data(image, NULL), g_bytes_get_size(image));
    Dwfl_Module *module = NULL;
    Dwfl *session = binary_begin_image_session(name, copy, &module);
    DebugInfo *info = read_units(session, module);
    if (info) info->image = g_steal_pointer(&copy);
    return info;
}

void debug_info_free(DebugInfo *info) {
    if (!info) return;
    g_array_unref(info->units);
    g_hash_table_unref(info->subprograms);
    g_hash_table_unref(info->declared);
    g_hash_table_unref(info->unique);
    g_hash_table_unref(info->line_files);
    g_string_chunk_free(info->strings);
    dwfl_end(info->session);
    g_bytes_unref(info->image);
    g_free(info);
}

bool debug_info_lacks_room(const DebugInfo *info) {
    return !info->session;
}

const char *debug_info_missing_part(const DebugInfo *info) {
    return info->missing_part;
}

static const char *keep(DebugInfo *info, const char *text) {
    return text ? g_string_chunk_insert_const(info->strings, text) : NULL;
}

static const void *unique(DebugInfo *info, const void *value, size_t size) {
    g_autoptr(GBytes) bytes = g_bytes_new(value, size);
    GBytes *known = g_hash_table_lookup(info->unique, bytes);
    if (!known) g_hash_table_add(info->unique, known = g_bytes_ref(bytes));
    return g_bytes_get_data(known, NULL);
}

/* Calls `visit` on the entries beneath `parent`, parents first. It gets the number that it returned
   for the entry's parent, and returns SKIP to pass over what lies beneath. */
enum { SKIP = -1 };
typedef int Visitor(Dwarf_Die *die, int above, void *context);

static void visit_beneath(Dwarf_Die *parent, Visitor *visit, void *context) {
    typedef struct {
        Dwarf_Die die;
        int above;
    } Pending;
    g_autoptr(GArray) pending = ARRAY_OF(Pending);
    Pending next = {0};
    if (dwarf_child(parent, &next.die) == 0) g_array_append_val(pending, next);
    while (pending->len) {
        Pending *last = AT(pending, Pending, pending->len - 1);
        Pending current = *last;
        if (dwarf_siblingof(&current.die, &last->die) != 0)
            g_array_set_size(pending, pending->len - 1);
        next.above = visit(&current.die, current.above, context);
        if (next.above != SKIP && dwarf_child(&current.die, &next.die) == 0)
            g_array_append_val(pending, next);
    }
}

static int collect_subprogram(Dwarf_Die *die, int above, void *spans) {
    const int tag = dwarf_tag(die);
    if (tag == DW_TAG_subprogram) add_spans(spans, die);
    return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_enumeration_type ? SKIP : above;
}

static const GArray *subprograms_of(DebugInfo *info, Dwarf_Die *root) {
    GArray *spans = g_hash_table_lookup(info->subprograms, root->cu);
    if (spans) return spans;
    g_hash_table_insert(info->subprograms, root->cu, spans = ARRAY_OF(Span));
    uint8_t type = 0;
    Dwarf_Die split = {0};
    Dwarf_Attribute name;
    dwarf_cu_info(root->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    if (type == DW_UT_skeleton && !split.addr &&
        (dwarf_attr(root, DW_AT_dwo_name, &name) || dwarf_attr(root, DW_AT_GNU_dwo_name, &name)))
        info->missing_part = keep(info, dwarf_formstring(&name));
    visit_beneath(type == DW_UT_skeleton && split.addr ? &split : root, collect_subprogram, spans);
    sort_by_address(spans);
    return spans;
}

static uint64_t number_of(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, attribute, &found), &number);
    return number;
}

typedef struct {
    Dwarf_Addr entry;
    Dwarf_Die call; /* the inlined call there, if any */
} EntrySearch;

static int find_call_at_entry(Dwarf_Die *die, int above, void *context) {
    EntrySearch *search = context;
    if (dwarf_tag(die) != DW_TAG_inlined_subroutine) return above;
    if (dwarf_haspc(die, search->entry) > 0) search->call = *die;
    return SKIP;
}

/* With only line tables (-g1), nothing tells inlined lambdas apart but the lines of their code. */
static void declare_by_code(Declaration *declaration, Dwarf_Die *inlined, Dwarf_Die *unit) {
    EntrySearch search = {0};
    Dwarf_Addr base = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0; end <= search.entry;)
        if ((at = dwarf_ranges(inlined, at, &base, &search.entry, &end)) <= 0) return;
    visit_beneath(inlined, find_call_at_entry, &search);
    Dwarf_Line *row = dwarf_getsrc_die(unit, search.entry);
    Dwarf_Files *files = NULL;
    size_t file = 0;
    int line = 0;
    if (search.call.addr) {
        file = number_of(&search.call, DW_AT_call_file);
        line = (int)number_of(&search.call, DW_AT_call_line);
    } else if (!row || dwarf_line_file(row, &files, &file) != 0 || dwarf_lineno(row, &line) != 0) {
        return;
    }
    g_free(declaration->file);
    declaration->file = dwarf_file_path(unit->cu, file);
    declaration->line = (uint32_t)line;
}

static const SourceFunction *function_of(DebugInfo *info, Dwarf_Die *unit, Dwarf_Die *die,
                                         const char *symbol_name, uint32_t first_line) {
    Dwarf_Attribute link;
    Dwarf_Die origin = *die;
    if (dwarf_tag(die) == DW_TAG_inlined_subroutine)
        dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &link), &origin);
    const SourceFunction *known = g_hash_table_lookup(info->declared, origin.addr);
    if (known) return known;
    Declaration declaration = declaration_of(&origin, symbol_name, first_line);
    if (!declaration.line && g_str_has_prefix(declaration.name, "operator()"))
        declare_by_code(&declaration, die, unit);
    SourceFunction function;
    memset(&function, 0, sizeof function); /* its padding is compared too */
    function.name = keep(info, declaration.name);
    function.file = keep(info, declaration.file);
    function.line = declaration.line;
    declaration_clear(&declaration);
    known = unique(info, &function, sizeof function);
    g_hash_table_insert(info->declared, origin.addr, (gpointer)known);
    return known;
}

/* Scopes and lines are painted onto the bytes of the code, inner scopes over outer ones. */
typedef struct {
    DebugInfo *info;
    Dwarf_Die *unit;
    Range code;
    GArray *scopes; /* SourcePlaces without a line; the first is the function itself */
    uint32_t *scope_at;
    Dwarf_Line **line_at;
} Canvas;

static int paint_inlined(Dwarf_Die *die, int above, void *context) {
    Canvas *canvas = context;
    const int tag = dwarf_tag(die);
    if (tag != DW_TAG_inlined_subroutine) return tag == DW_TAG_subprogram ? SKIP : above;
    SourcePlace call = *AT(canvas->scopes, SourcePlace, above);
    const SourceFunction *function = function_of(canvas->info, canvas->unit, die, NULL, 0);
    /* Compilers split a function and inline the halves back; that is no call in the source. */
    call.line = number_of(die, DW_AT_call_line);
    if (function == call.function && call.line == function->line) return above;
    g_autofree char *file = dwarf_file_path(canvas->unit->cu, number_of(die, DW_AT_call_file));
    call.file = keep(canvas->info, file);
    const SourcePlace scope = {.caller = unique(canvas->info, &call, sizeof call),
                               .function = function};
    const uint32_t index = canvas->scopes->len;
    g_array_append_val(canvas->scopes, scope);

    Dwarf_Addr base = 0;
    Range range;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
        for (uint64_t address = MAX(range.start, canvas->code.start);
             address < MIN(range.end, canvas->code.end); address++)
            canvas->scope_at[address - canvas->code.start] = index;
    return (int)index;
}

static uint64_t address_of_row(Dwarf_Lines *rows, size_t index) {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
}

/* Returns the line of the first row in the code, which for an outlined body is its directive. */
static uint32_t paint_lines(Canvas *canvas) {
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    if (dwarf_getsrclines(canvas->unit, &rows, &count) != 0) return 0;
    size_t first = 0;
    for (size_t end = count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (address_of_row(rows, middle) < canvas->code.start)
            first = middle + 1;
        else
            end = middle;
    }
    int first_line = 0;
    for (size_t i = first ? first - 1 : 0; i + 1 < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        const uint64_t start = address_of_row(rows, i);
        const uint64_t end = MIN(address_of_row(rows, i + 1), canvas->code.end);
        bool ends_sequence = false;
        dwarf_lineendsequence(row, &ends_sequence);
        if (start >= canvas->code.end) break;
        if (ends_sequence) continue;
        if (!first_line && i >= first) dwarf_lineno(row, &first_line);
        for (uint64_t address = MAX(start, canvas->code.start); address < end; address++)
            canvas->line_at[address - canvas->code.start] = row;
    }
    return (uint32_t)first_line;
}

static const char *file_of_row(const Canvas *canvas, Dwarf_Line *row) {
    const char *name = dwarf_linesrc(row, NULL, NULL);
    const char *path = g_hash_table_lookup(canvas->info->line_files, name);
    Dwarf_Files *files = NULL;
    size_t index = 0;
    if (path || dwarf_line_file(row, &files, &index) != 0) return path;
    g_autofree char *found = dwarf_file_path(canvas->unit->cu, index);
    path = keep(canvas->info, found);
    g_hash_table_insert(canvas->info->line_files, (gpointer)name, (gpointer)path);
    return path;
}

static const SourcePlace *place_at(const Canvas *canvas, size_t offset) {
    SourcePlace place = *AT(canvas->scopes, SourcePlace, canvas->scope_at[offset]);
    Dwarf_Line *row = canvas->line_at[offset];
    int line = 0;
    if (!row && !place.function) return NULL;
    dwarf_lineno(row, &line);
    place.file = row ? file_of_row(canvas, row) : NULL;
    place.line = (uint32_t)line;
    return unique(canvas->info, &place, sizeof place);
}

static void add_rows(DebugInfo *info, Span *unit, Range code, const char *symbol_name,
                     GArray *rows) {
    const size_t size = code.end - code.start;
    g_autoptr(GArray) scopes = g_array_set_size(ARRAY_OF(SourcePlace), 1);
    g_autofree uint32_t *scope_at = g_new0(uint32_t, size);
    g_autofree Dwarf_Line **line_at = g_new0(Dwarf_Line *, size);
    Canvas canvas = {info, &unit->die, code, scopes, scope_at, line_at};
    const uint32_t first_line = paint_lines(&canvas);
    Span *subprogram = find_span(subprograms_of(info, &unit->die), code.start);
    if (subprogram) {
        AT(scopes, SourcePlace, 0)->function =
            function_of(info, &unit->die, &subprogram->die, symbol_name, first_line);
        visit_beneath(&subprogram->die, paint_inlined, &canvas);
    }
    for (size_t i = 0; i < size; i++) {
        if (i && scope_at[i] == scope_at[i - 1] && line_at[i] == line_at[i - 1]) continue;
        const PlaceRow row = {code.start + i, place_at(&canvas, i)};
        if (!i || row.place != AT(rows, PlaceRow, rows->len - 1)->place)
            g_array_append_val(rows, row);
    }
}

static bool has_room_for(const DebugInfo *info, Dwarf_Die *root) {
    if (g_hash_table_contains(info->subprograms, root->cu)) return memory_has_room(1);
    const Dwarf_Off start = dwarf_dieoffset(root) - dwarf_cuoffset(root);
    Dwarf_Off end = start;
    dwarf_nextcu(dwarf_cu_getdwarf(root->cu), start, &end, NULL, NULL, NULL, NULL);
    return memory_has_room(MEMORY_PER_UNIT_BYTE * (MAX(end, start) - start));
}

/* False if there was no room. Some of libdw's allocations fail with a mere error, and leave errno.
 */
static bool try_to_add_rows(DebugInfo *info, Span *unit, Range code, const char *symbol_name,
                            GArray *rows) {
    if (setjmp(on_no_memory)) return false;
    if (!has_room_for(info, &unit->die)) return false;
    errno = 0;
    add_rows(info, unit, code, symbol_name, rows);
    return errno != ENOMEM;
}

GArray *debug_info_places(DebugInfo *info, Range code, const char *symbol_name) {
    GArray *rows = ARRAY_OF(PlaceRow);
    Span *unit = find_span(info->units, code.start);
    if (!unit || try_to_add_rows(info, unit, code, symbol_name, rows)) return rows;
    release_dwarf(info);
    return g_array_set_size(rows, 0);
}
