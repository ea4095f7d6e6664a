#include "code/elf/entry_points.h"

#include <gelf.h>
#include <string.h>

enum { LONGEST_SYMBOL = 64, UNSIZED_BYTES = 128, MANY_ROUTINES = 40 };

static char *fill_precision(const Routine *routine, char precision) {
    return g_strdelimit(g_strdup(routine->name), "?", precision);
}

char *routine_name(uint8_t routine, char precision) {
    const Family family = routines[routine].family;
    return is_fft(family) ? g_strdup(family == FAMILY_FFT ? "fft" : "fft_plan")
                          : fill_precision(&routines[routine], precision);
}

/* From a bare name to its routine + 1 and precision. FFTW's have "fftw_" in front. */
static GHashTable *routines_by_name(void) {
    static GHashTable *table;
    if (table) return table;
    table = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < routine_count; i++) {
        const Routine *routine = &routines[i];
        if (routine->family > FAMILY_LAPACK) {
            g_hash_table_insert(
                table, g_strconcat(*routine->precisions ? "fftw_" : "", routine->name, NULL),
                pair_key(i + 1, 0));
            continue;
        }
        for (const char *precision = routine->precisions; *precision; precision++)
            g_hash_table_insert(table, fill_precision(routine, *precision),
                                pair_key(i + 1, (uint32_t)*precision));
    }
    return table;
}

static bool look_up(const char *name, Family first, Family last, HookPlan *plan) {
    const uint64_t found = (uintptr_t)g_hash_table_lookup(routines_by_name(), name);
    if (!found) return false;
    plan->routine = (uint8_t)((found >> 32) - 1);
    if ((char)found) plan->precision = (char)found;
    return routines[plan->routine].family >= first && routines[plan->routine].family <= last;
}

static bool take_prefix(char **name, const char *prefix) {
    const bool has = g_str_has_prefix(*name, prefix);
    if (has) *name += strlen(prefix);
    return has;
}

static bool take_suffix(char *name, const char *suffix) {
    const bool has = g_str_has_suffix(name, suffix);
    if (has) name[strlen(name) - strlen(suffix)] = '\0';
    return has;
}

static bool recognise_fftw(char *name, HookPlan *plan) {
    const bool is_fortran = name[0] != 'f';
    plan->passing = is_fortran ? PASSES_REFERENCES : PASSES_VALUES;
    plan->precision = name[0] == 's' || name[4] == 'f' ? 's' : 'd';
    while (is_fortran && take_suffix(name, "_")) continue;
    g_autoptr(GString) plain =
        g_string_append(g_string_new("fftw"), strchr(name, '_') ? strchr(name, '_') : "");
    plan->is_wide = g_string_replace(plain, "guru64", "guru", 1);
    return look_up(plain->str, FAMILY_FFT_PLAN, FAMILY_FFT_DESTROY, plan);
}

static Spelling recognise_linear_algebra(char *name, HookPlan *plan) {
    take_prefix(&name, "scipy_");
    const bool is_cblas = take_prefix(&name, "cblas_");
    const bool is_lapacke = !is_cblas && take_prefix(&name, "LAPACKE_");
    bool is_decorated = is_cblas || is_lapacke;
    if (name[strspn(name, G_CSET_A_2_Z G_CSET_DIGITS "_")] == '\0') {
        for (char *letter = name; *letter; letter++) *letter = g_ascii_tolower(*letter);
        is_decorated = true;
    }
    while (take_suffix(name, "_")) is_decorated = true;
    plan->is_wide = take_suffix(name, "$NEWLAPACK$ILP64") || take_suffix(name, "64");
    while (take_suffix(name, "_")) continue;
    if (is_cblas) take_suffix(name, "_sub");
    plan->passing = is_cblas || (is_lapacke && take_suffix(name, "_work")) ? PASSES_VALUES
                    : is_lapacke                                           ? PASSES_NO_WORKSPACE
                                                                           : PASSES_REFERENCES;
    /* It alone takes no layout. The Fortran routine beneath it is counted instead. */
    if (is_lapacke && g_str_has_suffix(name, "sterf")) return SPELLING_NONE;
    if (!look_up(name, is_lapacke ? FAMILY_LAPACK : FAMILY_LEVEL1,
                 is_cblas ? FAMILY_LEVEL3 : FAMILY_LAPACK, plan))
        return SPELLING_NONE;
    return is_decorated || plan->is_wide ? SPELLING_CERTAIN : SPELLING_BARE;
}

Spelling recognise_symbol(const char *symbol, HookPlan *plan) {
    char name[LONGEST_SYMBOL];
    /* Most symbols of a large program are C++. */
    if (strncmp(symbol, "_Z", 2) == 0 || strnlen(symbol, sizeof name) == sizeof name)
        return SPELLING_NONE;
    *plan = (HookPlan){0};
    memcpy(name, symbol, strlen(symbol) + 1);
    name[strcspn(name, "@")] = '\0';
    if (look_up(name, FAMILY_FORK, FAMILY_MAIN, plan)) return SPELLING_CERTAIN;
    if (g_str_has_prefix(name, "fftw_") || g_str_has_prefix(name, "fftwf_") ||
        g_str_has_prefix(name, "dfftw_") || g_str_has_prefix(name, "sfftw_"))
        return recognise_fftw(name, plan) ? SPELLING_CERTAIN : SPELLING_NONE;
    return recognise_linear_algebra(name, plan);
}

typedef struct {
    Range range;
    const char *symbol;
    bool is_indirect, is_exported;
    Spelling spelling;
    HookPlan plan;
} Found;

/* Returns whether it has xerbla. */
static bool find_in_table(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, GArray *found) {
    Elf_Data *symbols = elf_getdata(section, NULL);
    bool has_xerbla = false;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        const unsigned type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF) continue;
        Found one = {.range = {symbol.st_value,
                               symbol.st_value + (symbol.st_size ? symbol.st_size : UNSIZED_BYTES)},
                     .symbol = elf_strptr(elf, header->sh_link, symbol.st_name),
                     .is_indirect = type == STT_GNU_IFUNC};
        one.is_exported = header->sh_type == SHT_DYNSYM;
        one.spelling = one.symbol ? recognise_symbol(one.symbol, &one.plan) : SPELLING_NONE;
        if (one.spelling) g_array_append_val(found, one);
        has_xerbla |=
            one.symbol && g_ascii_strncasecmp(one.symbol, "xerbla", strlen("xerbla")) == 0;
    }
    return has_xerbla;
}

/* The dynamic linker may still write to such code, after it has been moved. */
static bool has_text_relocations(Elf_Scn *section) {
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++)
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
            return true;
    return false;
}

static Code code_around(Elf *elf, uint64_t address) {
    size_t size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &size);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_X | PF_W)) == PF_X &&
            address - segment.p_vaddr < segment.p_filesz && segment.p_offset <= size &&
            segment.p_filesz <= size - segment.p_offset)
            return (Code){{segment.p_vaddr, segment.p_vaddr + segment.p_filesz},
                          file + segment.p_offset};
    return (Code){0};
}

/* Bare names are believed if a real BLAS exports them, or a file that exports a large routine so.
 */
static void drop_bare_names(GArray *found, bool is_believed) {
    for (unsigned i = 0; i < found->len; i++) {
        const Found *one = AT(found, Found, i);
        is_believed |= one->spelling == SPELLING_BARE && one->is_exported &&
                       routines[one->plan.routine].family >= FAMILY_LEVEL3;
    }
    for (unsigned i = found->len; i-- > 0;) {
        const Found *one = AT(found, Found, i);
        if (one->spelling == SPELLING_BARE && !(is_believed && one->is_exported))
            g_array_remove_index_fast(found, i);
    }
}

/* One entry for each address. If any of its names says that its integers are wide, they are. */
static void merge_aliases(GArray *found) {
    sort_by_address(found);
    unsigned kept = 0;
    for (unsigned i = 0; i < found->len; i++) {
        const Found *one = AT(found, Found, i);
        if (kept && AT(found, Found, kept - 1)->range.start == one->range.start)
            AT(found, Found, kept - 1)->plan.is_wide |= one->plan.is_wide;
        else
            *AT(found, Found, kept++) = *one;
    }
    g_array_set_size(found, kept);
}

static void plan_hooks(Elf *elf, GArray *found, bool is_fixed, EntryPoints *points) {
    unsigned routines_found = 0;
    for (unsigned i = 0; i < found->len; i++)
        routines_found += routines[AT(found, Found, i)->plan.routine].family <= FAMILY_FORK;
    for (unsigned i = 0; i < found->len; i++) {
        Found *one = AT(found, Found, i);
        const Family family = routines[one->plan.routine].family;
        if (family == FAMILY_MAIN && !routines_found) continue;
        /* On its own, a short Fortran name such as sdot may well mean something else. */
        const bool is_doubtful = routines_found == 1 && family == FAMILY_LEVEL1 &&
                                 one->plan.passing == PASSES_REFERENCES;
        const Code code = code_around(elf, one->range.start);
        one->plan.address = one->range.start;
        points->families |= 1U << family;
        if (is_fixed && !is_doubtful && !one->is_indirect &&
            plan_detour(&code, one->range, &one->plan.detour))
            g_array_append_val(points->plans, one->plan);
        else if (family != FAMILY_MAIN)
            g_ptr_array_add(points->refused, g_strdup(one->symbol));
    }
}

EntryPoints *entry_points_read(int fd) {
    EntryPoints *points = g_new(EntryPoints, 1);
    *points = (EntryPoints){ARRAY_OF(HookPlan), g_ptr_array_new_with_free_func(g_free), 0, false};
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    g_autoptr(GArray) found = ARRAY_OF(Found);
    GElf_Shdr header;
    bool is_fixed = true;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB)
            points->is_real_blas |= find_in_table(elf, section, &header, found);
        if (header.sh_type == SHT_DYNAMIC) is_fixed = !has_text_relocations(section);
    }
    drop_bare_names(found, points->is_real_blas);
    merge_aliases(found);
    points->is_real_blas |= found->len >= MANY_ROUTINES;
    plan_hooks(elf, found, is_fixed, points);
    elf_end(elf);
    return points;
}

void entry_points_free(EntryPoints *points) {
    if (!points) return;
    g_array_unref(points->plans);
    g_ptr_array_unref(points->refused);
    g_free(points);
}
