#include "code/elf/dwarf_names.h"

#include "code/elf/names.h"

#include <dwarf.h>
#include <string.h>

enum { MOST_REFERENCES = 16, DEEPEST_SCOPE = 64 };

static const char *text_of(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

static Dwarf_Die root_of(Dwarf_CU *unit) {
    Dwarf_Die root = {0};
    dwarf_cu_die(unit, &root, NULL, NULL, NULL, NULL, NULL, NULL);
    return root;
}

char *dwarf_file_path(Dwarf_CU *unit, uint64_t index) {
    Dwarf_Die root = root_of(unit);
    Dwarf_Files *files = NULL;
    const char *path = dwarf_getsrcfiles(&root, &files, NULL) == 0
                           ? dwarf_filesrc(files, index, NULL, NULL)
                           : NULL;
    if (!path || strcmp(path, "???") == 0) return NULL;
    /* Under a relative folder, libdw has already put that folder in front of its own files. */
    const char *folder = text_of(&root, DW_AT_comp_dir);
    return path[0] == '/' || !folder || (folder[0] != '/' && g_str_has_prefix(path, folder))
               ? g_strdup(path)
               : g_build_filename(folder, path, NULL);
}

/* dwarf_decl_file aborts on a split unit. */
static char *declared_file(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) == 0
               ? dwarf_file_path(attribute.cu, index)
               : NULL;
}

static uint32_t declared_line(Dwarf_Die *die) {
    int line = 0;
    dwarf_decl_line(die, &line);
    return (uint32_t)line;
}

/* The entry that stands among the function's namespaces and classes. */
static Dwarf_Die origin_of(Dwarf_Die die) {
    Dwarf_Attribute link;
    for (unsigned i = 0; i < MOST_REFERENCES; i++)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            break;
    return die;
}

/* Entries have no link to their parents, but each lies before its parent's next sibling. */
static unsigned scopes_around(Dwarf_Die *die, Dwarf_Die scopes[DEEPEST_SCOPE]) {
    const Dwarf_Off wanted = dwarf_dieoffset(die);
    Dwarf_Die scope = root_of(die->cu);
    unsigned count = 0;
    while (count < DEEPEST_SCOPE && dwarf_child(&scope, &scope) == 0) {
        for (Dwarf_Die next;
             dwarf_siblingof(&scope, &next) == 0 && dwarf_dieoffset(&next) <= wanted;)
            scope = next;
        if (dwarf_dieoffset(&scope) >= wanted) break;
        scopes[count++] = scope;
    }
    return count;
}

static bool is_fortran(Dwarf_Die *die) {
    Dwarf_Die root = root_of(die->cu);
    const int language = dwarf_srclang(&root);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static char *qualified_name(Dwarf_Die *origin, const char *own_name) {
    Dwarf_Die scopes[DEEPEST_SCOPE];
    const unsigned count = scopes_around(origin, scopes);
    GString *name = g_string_new("");
    for (unsigned i = 0; i < count; i++) {
        const int tag = dwarf_tag(&scopes[i]);
        const char *part = dwarf_diename(&scopes[i]);
        /* A lambda needs its function's name; a contained procedure goes by its own. */
        if (tag == DW_TAG_lexical_block || (tag == DW_TAG_subprogram && is_fortran(origin)))
            continue;
        if (!part) part = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
        g_string_append_printf(name, "%s::", part);
    }
    return g_string_free(g_string_append(name, own_name), false);
}

/* The symbol table knows an entry's public alias, but spells Fortran's names for the linker. */
static char *plain_name(Dwarf_Die *function, const char *symbol_name) {
    Dwarf_Die origin = origin_of(*function);
    const char *own = text_of(function, DW_AT_name);
    Dwarf_Die root = root_of(origin.cu);
    if (own && dwarf_srclang(&root) == DW_LANG_Julia) return g_strdup(own);
    if (symbol_name && !(own && is_fortran(&origin))) return g_strdup(symbol_name);
    const char *linkage = text_of(function, DW_AT_linkage_name);
    if (!linkage) linkage = text_of(function, DW_AT_MIPS_linkage_name);
    if (linkage && (!own || g_str_has_prefix(linkage, "_Z"))) {
        g_autofree char *stem = symbol_stem(linkage);
        return source_name(stem);
    }
    return own ? qualified_name(&origin, own) : g_strdup("[unnamed]");
}

static bool is_outlined(Dwarf_Die *function) {
    const char *name = text_of(function, DW_AT_name);
    if (!name) name = text_of(function, DW_AT_linkage_name);
    return name && (strstr(name, "._omp_fn.") || strstr(name, ".omp_outlined") ||
                    strstr(name, ".omp_task_entry"));
}

typedef struct {
    const Declaration *body;
    Dwarf_Die best;
    uint32_t best_line;
} ParentSearch;

static int consider_parent(Dwarf_Die *function, void *context) {
    ParentSearch *search = context;
    const uint32_t line = declared_line(function);
    if (line <= search->best_line || line > search->body->line || is_outlined(function) ||
        !text_of(function, DW_AT_name) || g_str_has_prefix(dwarf_diename(function), "operator()"))
        return DWARF_CB_OK;
    g_autofree char *file = declared_file(function);
    if (g_strcmp0(file, search->body->file) == 0) {
        search->best = *function;
        search->best_line = line;
    }
    return DWARF_CB_OK;
}

/* GCC nests an outlined body in its parent. Clang does not, so there the parent is the last
   function that begins above it. */
static bool find_parent(Dwarf_Die *function, const Declaration *body, Dwarf_Die *parent) {
    Dwarf_Die origin = origin_of(*function);
    Dwarf_Die scopes[DEEPEST_SCOPE];
    for (unsigned i = scopes_around(&origin, scopes); i-- > 0;) {
        *parent = scopes[i];
        if (dwarf_tag(parent) == DW_TAG_subprogram && !is_outlined(parent)) return true;
    }
    Dwarf_Die root = root_of(origin.cu);
    ParentSearch search = {.body = body};
    if (body->file) dwarf_getfuncs(&root, consider_parent, &search, 0);
    *parent = search.best;
    return search.best_line != 0;
}

Declaration declaration_of(Dwarf_Die *function, const char *symbol_name, uint32_t first_line) {
    Declaration made = {NULL, declared_file(function), declared_line(function),
                        is_outlined(function)};
    if (!made.is_outlined) {
        made.name = plain_name(function, symbol_name);
        return made;
    }
    if (!made.line) made.line = first_line;
    Dwarf_Die parent;
    const bool has_parent = find_parent(function, &made, &parent);
    if (has_parent && !made.file) made.file = declared_file(&parent);
    g_autofree char *parent_name = has_parent ? plain_name(&parent, NULL) : g_strdup(symbol_name);
    made.name = g_strdup_printf("%s [OpenMP line %u]", parent_name ? parent_name : "", made.line);
    return made;
}

void declaration_clear(Declaration *declaration) {
    g_free(declaration->name);
    g_free(declaration->file);
}
