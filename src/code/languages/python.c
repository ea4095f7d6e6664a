/* CPython's frames are read from its memory, by abi/cpython.c. */
#include "code/languages/attacher.h"

#include <string.h>

enum { OLDEST_MINOR = 12, NEWEST_MINOR = 14, PUBLISHED_WORDS = 96, WORD = sizeof(uint64_t) };

/* 3.12 publishes no offsets, but keeps its structures the same in all of its releases. */
static CPythonLayout layout_of_3_12(uint64_t runtime) {
    return (CPythonLayout){.finalizing = runtime + 24,
                           .first_interpreter = runtime + 40,
                           .next_interpreter = 0,
                           .first_thread = 72,
                           .next_thread = 8,
                           .thread_id = 144,
                           .current_frame = 56,
                           .has_c_frame = true,
                           .code = 0,
                           .previous = 8,
                           .instruction = 56,
                           .owner = 70,
                           .type = 8,
                           .size = 16,
                           .first_line = 68,
                           .version = 88,
                           .file = 112,
                           .name = 128,
                           .line_table = 136,
                           .bytecode = 192,
                           .bytes = 32,
                           .text_length = 16,
                           .text_state = 32,
                           .text_kind_bit = 2,
                           .ascii_text = 40};
}

/* _PyRuntime begins with _Py_DebugOffsets: groups of words, each of which starts with a size. */
static CPythonLayout published_layout(uint64_t runtime, const uint64_t *words, unsigned minor) {
    typedef struct {
        uint8_t first_thread, thread, frame, code, object, bytes, text;
    } Groups;
    const Groups at =
        minor == 13 ? (Groups){9, 19, 28, 34, 44, 64, 67} : (Groups){9, 22, 31, 39, 50, 74, 77};
    uint32_t offsets[PUBLISHED_WORDS];
    for (unsigned i = 0; i < PUBLISHED_WORDS; i++) offsets[i] = (uint32_t)words[i];
    const bool has_copies = minor >= 14 && words[2]; /* it is free-threaded */
    return (CPythonLayout){.finalizing = runtime + offsets[4],
                           .first_interpreter = runtime + offsets[5],
                           .next_interpreter = offsets[8],
                           .first_thread = offsets[at.first_thread],
                           .next_thread = offsets[at.thread + 2],
                           .current_frame = offsets[at.thread + 4],
                           .thread_id = offsets[at.thread + 6],
                           .previous = offsets[at.frame + 1],
                           .code = offsets[at.frame + 2],
                           .instruction = offsets[at.frame + 3],
                           .owner = offsets[at.frame + 5],
                           .copy_index = has_copies ? offsets[at.frame + 7] : 0,
                           .file = offsets[at.code + 1],
                           .name = offsets[at.code + 3],
                           .line_table = offsets[at.code + 4],
                           .first_line = offsets[at.code + 5],
                           .version = offsets[at.code + 7] - WORD,
                           .bytecode = offsets[at.code + 9],
                           .copies = has_copies ? offsets[at.code + 10] : 0,
                           .type = offsets[at.object + 1],
                           .size = offsets[at.bytes + 1],
                           .bytes = offsets[at.bytes + 2],
                           .text_state = offsets[at.text + 1],
                           .text_kind_bit = has_copies ? 8 : 2,
                           .text_length = offsets[at.text + 2],
                           .ascii_text = offsets[at.text + 3]};
}

static Attachment attach(RuntimeView *view, ScriptSetup *setup, char **note) {
    if (!view->find(view, "Py_GetVersion")) return ATTACH_NOT_HERE;
    const uint64_t runtime = view->find(view, "_PyRuntime");
    const uint64_t own_thread = view->find(view, "PyGILState_GetThisThreadState");
    uint64_t version = 0; /* there is none before 3.11 */
    uint64_t words[PUBLISHED_WORDS] = {0};
    view->read(view, view->find(view, "Py_Version"), &version, sizeof version);
    const unsigned minor = version >> 24 == 3 ? version >> 16 & 0xff : 0;
    const bool is_known = minor >= OLDEST_MINOR && minor <= NEWEST_MINOR && own_thread &&
                          view->read(view, runtime, words, sizeof words) &&
                          (minor == 12 ? !view->find(view, "_Py_ForgetReference")
                                       : memcmp(words, "xdebugpy", WORD) == 0);
    if (!is_known) {
        g_autofree char *which = minor ? g_strdup_printf("Python 3.%u", minor) : NULL;
        *note = g_strdup_printf("Python functions and lines are missing, because flopwatch cannot "
                                "read the frames of %s. Native stacks and library calls are whole. "
                                "Use Python 3.%d to 3.%d to see the rest.",
                                which ? which : "this Python", OLDEST_MINOR, NEWEST_MINOR);
        return ATTACH_REFUSED;
    }
    setup->cpython =
        minor == 12 ? layout_of_3_12(runtime) : published_layout(runtime, words, minor);
    setup->cpython.own_thread_function = own_thread;
    setup->cpython.code_type = view->find(view, "PyCode_Type");
    setup->reader = READER_CPYTHON;
    return ATTACH_DONE;
}

/* Six bits to a byte, the lowest first; the seventh says that more follow. The sign comes last. */
static int64_t take_signed(const uint8_t *at, const uint8_t *end) {
    uint64_t value = 0;
    for (unsigned shift = 0; at < end && shift < 36; shift += 6) {
        value |= (uint64_t)(*at & 0x3f) << shift;
        if (!(*at++ & 0x40)) break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* In co_linetable, only the first byte of an entry has its top bit set. It gives the entry's form,
   and how many code units it covers. */
static uint32_t line_at(GBytes *data, uint32_t first_line, uint32_t position) {
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LINE = 15 };
    size_t size = 0;
    const uint8_t *table = g_bytes_get_data(data, &size);
    int64_t line = first_line;
    uint64_t covered = 0;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & 0x80)) continue;
        const unsigned form = table[i] >> 3 & 0xf;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += take_signed(table + i + 1, table + size);
        else if (form > SAME_LINE && form != NO_LINE)
            line += form - SAME_LINE;
        covered += (table[i] & 7) + 1;
        if (position < covered)
            return form == NO_LINE || line < 0 || line > INT32_MAX ? 0 : (uint32_t)line;
    }
    return 0;
}

static bool is_library(const char *path) {
    return cpython_is_library(path, strlen(path));
}

/* One frame of the import machinery stays, under the name of the statement. */
static char *tidy_name(const char *name) {
    return g_strdup(strcmp(name, "_find_and_load") == 0 ? "import" : name);
}

static bool is_scaffolding(const char *name, const char *path) {
    if (strcmp(name, "import") == 0) return false;
    return g_str_has_prefix(path, "<frozen importlib") || strcmp(path, "<frozen runpy>") == 0 ||
           g_str_has_suffix(path, "/flopwatch.py");
}

static const RuntimeWorkRule work_rules[] = {{"gc_collect_main", RUNTIME_WORK_COLLECTION},
                                             {"_PyGC_Collect", RUNTIME_WORK_COLLECTION},
                                             {"_PyAST_Compile", RUNTIME_WORK_COMPILATION},
                                             {"_PyPegen_run_parser", RUNTIME_WORK_COMPILATION},
                                             {"take_gil", RUNTIME_WORK_LOCK},
                                             {"drop_gil", RUNTIME_WORK_LOCK},
                                             {"PyEval_RestoreThread", RUNTIME_WORK_LOCK},
                                             {0}};

const Language python_language = {
    .name = "Python",
    .runtime_modules = (const char *const[]){"python", "python2*", "python3*", "libpython*", NULL},
    .attacher = &(const Attacher){attach, READER_CPYTHON},
    .is_library = is_library,
    .evaluated_file = CPYTHON_EVALUATED_FILE,
    .tidy_name = tidy_name,
    .line_at = line_at,
    .work_rules = work_rules,
    .interprets = true,
    .is_scaffolding = is_scaffolding,
};
