/* The figures of a row are taken from its right, since a tag may hold colons. */
#include "model/import/importer.h"

#include "abi/regions.h"
#include "format/exchange/exchange.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef enum { MODE_UNKNOWN, MODE_ACCUMULATE, MODE_TRACE } Mode;

typedef struct {
    Importer *importer;
    const char *line; /* in the file, for messages */
    Mode mode;
    double ticks_per_s;
    uint32_t thread;        /* of totals, in the profile */
    uint32_t traced_thread; /* as the last "# thread:" line gave it */
    bool has_ticks;
    uint64_t first_ticks;
    double earliest_s, latest_s;
    GHashTable *open; /* the index of a begin -> its ImportedSpan */
    uint64_t stray_ends, overflows;
} Parser;

static const char *unescape(Parser *parser, const char *start, const char *end) {
    g_autoptr(GString) text = g_string_new("");
    for (const char *at = start; at < end; at++) {
        const bool is_escape = end - at >= 4 && at[0] == '\\' && at[1] == 'x' &&
                               g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3]);
        g_string_append_c(
            text, is_escape ? (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3]))
                            : *at);
        at += is_escape ? 3 : 0;
    }
    return g_string_chunk_insert_const(parser->importer->profile->strings, text->str);
}

static void split_tag(Parser *parser, const char *tag, const char **group, const char **name) {
    const char *separator = strstr(tag, VSIPL_GROUP_SEPARATOR);
    if (separator == tag) separator = NULL;
    *group = unescape(parser, tag, separator ? separator : tag);
    *name = unescape(parser, separator ? separator + strlen(VSIPL_GROUP_SEPARATOR) : tag,
                     tag + strlen(tag));
}

/* Cuts the last `count` fields off `row`. */
static bool cut_fields(char *row, char **fields, unsigned count) {
    while (count--) {
        char *colon = strrchr(row, ':');
        if (!colon) return false;
        *colon = '\0';
        fields[count] = g_strstrip(colon + 1);
    }
    g_strchomp(row);
    return true;
}

static bool read_number(const Parser *parser, const char *text, const char *what, int64_t least,
                        int64_t *number) {
    return g_ascii_string_to_signed(text, 10, least, INT64_MAX, number, NULL) ||
           import_fail(parser->importer, parser->line, "the %s cannot be \"%.40s\"; %s", what, text,
                       *text ? "it must be a whole number, as VSIPL++ wrote it"
                             : "the row is cut short");
}

/* VSIPL++ keeps it in 32 bits. */
static bool read_op_count(Parser *parser, const char *text, uint64_t *count) {
    int64_t number = 0;
    if (!read_number(parser, text, "op count", INT32_MIN, &number)) return false;
    parser->overflows += number < 0;
    *count = (uint64_t)MAX(number, 0);
    return true;
}

static bool read_totals(Parser *parser, char *row) {
    const bool is_old = !strstr(row, " : ");
    char *fields[4] = {0};
    if (!cut_fields(row, fields, is_old ? 2 : 4))
        return import_fail(parser->importer, parser->line,
                           "a row must be \"tag : total ticks : num calls : op count : mops\"");
    int64_t ticks = 0;
    int64_t calls = 0;
    uint64_t flops = 0;
    if (!read_number(parser, fields[0], "total ticks", 0, &ticks) ||
        !read_number(parser, fields[1], "number of calls", 0, &calls) ||
        (!is_old && !read_op_count(parser, fields[2], &flops)))
        return false;
    g_auto(GStrv) tags = g_strsplit(row, VSIPL_PATH_SEPARATOR, MAX_REGION_DEPTH + 1);
    if (g_strv_length(tags) > MAX_REGION_DEPTH || !*tags)
        return import_fail(parser->importer, parser->line, "a row needs from 1 to %d tags",
                           MAX_REGION_DEPTH);
    RegionPeriod period = {.thread = parser->thread,
                           .totals = {calls, (long double)calls * flops, 0,
                                      (double)ticks / parser->ticks_per_s, NAN, NAN, 0, 0}};
    for (char **tag = tags; *tag; tag++) {
        ProfileRegion region = {.parent = period.region};
        split_tag(parser, *tag, &region.group, &region.name);
        period.region = profile_region(parser->importer->profile, region);
    }
    if (!tags[1]) parser->latest_s += period.totals.seconds;
    g_array_append_val(parser->importer->process->regions->periods, period);
    return true;
}

static void append_span(Parser *parser, ImportedSpan *span, double end_s) {
    span->order = parser->importer->spans->len;
    span->interval.end_s = fmax(end_s, span->interval.start_s);
    g_array_append_vals(parser->importer->spans, span, 1);
}

static bool read_edge(Parser *parser, char *row) {
    char *fields[3] = {0};
    char *tag = cut_fields(row, fields, 3) ? strchr(row, ':') : NULL;
    if (!tag)
        return import_fail(parser->importer, parser->line,
                           "a row must be \"index : tag : ticks : open id : op count\"");
    *tag++ = '\0';
    int64_t index = 0;
    int64_t ticks = 0;
    int64_t begin = 0;
    ImportedSpan span = {.thread = parser->traced_thread};
    if (!read_number(parser, g_strstrip(row), "index", 0, &index) ||
        !read_number(parser, fields[0], "ticks", 0, &ticks) ||
        !read_number(parser, fields[1], "open id", -1, &begin) ||
        !read_op_count(parser, fields[2], &span.interval.flops))
        return false;
    if (!parser->has_ticks) parser->first_ticks = (uint64_t)ticks;
    parser->has_ticks = true;
    const double time_s = (double)(ticks - (int64_t)parser->first_ticks) / parser->ticks_per_s;
    parser->earliest_s = fmin(parser->earliest_s, time_s);
    parser->latest_s = fmax(parser->latest_s, time_s);
    split_tag(parser, g_strstrip(tag), &span.group, &span.name);
    span.interval.start_s = time_s;
    span.kind = begin < 0 ? REGION_INSTANT : REGION_TIMED;
    if (begin < 0) {
        append_span(parser, &span, time_s);
    } else if (begin == 0) {
        if (!g_hash_table_insert(parser->open, KEY(index), copy_of(&span, sizeof span)))
            return import_fail(parser->importer, parser->line,
                               "index %" PRId64 " comes twice; keep one process to a file", index);
    } else {
        ImportedSpan *begun = g_hash_table_lookup(parser->open, KEY(begin));
        if (begun) append_span(parser, begun, time_s);
        parser->stray_ends += !g_hash_table_remove(parser->open, KEY(begin));
    }
    return true;
}

static bool read_comment(Parser *parser, char *comment) {
    char *value = NULL;
    if (!cut_fields(comment, &value, 1)) return true;
    if (strcmp(g_strchug(comment), "clocks_per_sec") == 0) {
        char *end = NULL;
        parser->ticks_per_s = g_ascii_strtod(value, &end);
        if (*end || !(parser->ticks_per_s >= 1 && parser->ticks_per_s < 1e15))
            return import_fail(parser->importer, parser->line,
                               "clocks_per_sec cannot be \"%.40s\"; it must be a plain number, and "
                               "VSIPL++ must be built with a timer",
                               value);
    } else if (strcmp(comment, "thread") == 0) {
        guint64 thread = 0;
        if (g_ascii_string_to_unsigned(value, 10, 0, UINT32_MAX, &thread, NULL))
            parser->traced_thread = (uint32_t)thread;
    } else if (strcmp(comment, "mode") == 0) {
        const Mode mode = strcmp(value, "pm_accum") == 0   ? MODE_ACCUMULATE
                          : strcmp(value, "pm_trace") == 0 ? MODE_TRACE
                                                           : MODE_UNKNOWN;
        if (!mode || (parser->mode && mode != parser->mode))
            return import_fail(
                parser->importer, parser->line,
                "the mode cannot be \"%.40s\"; a file is all pm_accum or all pm_trace", value);
        if (!parser->mode && mode == MODE_ACCUMULATE)
            parser->thread = import_thread(parser->importer);
        parser->mode = mode;
    }
    return true;
}

static bool read_line(Parser *parser, char *line) {
    const char first = line[strspn(line, " \t")];
    if (!first) return true;
    if (g_str_has_prefix(line, "\033["))
        return import_fail(parser->importer, parser->line,
                           "this has a terminal's colour codes; give the file as VSIPL++ wrote it");
    if (first == '#') return read_comment(parser, strchr(line, '#') + 1);
    if (!parser->mode || parser->ticks_per_s <= 0)
        return import_fail(parser->importer, parser->line,
                           "a \"# %s:\" line must come before the rows of a VSIPL++ file",
                           parser->mode ? "clocks_per_sec" : "mode");
    if (parser->mode == MODE_ACCUMULATE && first != *line && !g_str_has_prefix(line, " : "))
        return import_fail(parser->importer, parser->line,
                           "the row is indented, as by fmt-profile.pl; give the file as VSIPL++ "
                           "wrote it");
    return parser->mode == MODE_TRACE ? read_edge(parser, line) : read_totals(parser, line);
}

static void close_unfinished(gpointer index, gpointer span, gpointer context) {
    (void)index;
    Parser *parser = context;
    ((ImportedSpan *)span)->interval.is_unfinished = true;
    append_span(parser, span, parser->latest_s);
}

static void finish(Parser *parser) {
    Importer *importer = parser->importer;
    ProcessRegions *regions = importer->process->regions;
    regions->floor_s = parser->ticks_per_s > 0 ? 1 / parser->ticks_per_s : 0;
    regions->has_first_counts = parser->mode == MODE_ACCUMULATE;
    for (unsigned i = 0; i < regions->periods->len; i++)
        AT(regions->periods, RegionPeriod, i)->end_s = parser->latest_s;
    g_hash_table_foreach(parser->open, close_unfinished, parser);
    /* The first row need not be on the thread that began first. */
    for (unsigned i = 0; i < importer->spans->len; i++) {
        AT(importer->spans, ImportedSpan, i)->interval.start_s -= parser->earliest_s;
        AT(importer->spans, ImportedSpan, i)->interval.end_s -= parser->earliest_s;
    }
    if (parser->mode == MODE_TRACE) nest_spans(importer);
    if (parser->stray_ends)
        profile_warn(importer->profile,
                     "Regions in %s that began before the file did, and are left out: %" PRIu64 ".",
                     importer->path, parser->stray_ends);
    if (parser->overflows)
        profile_warn(importer->profile,
                     "Op counts in %s that overflowed, and are left out: %" PRIu64 ".",
                     importer->path, parser->overflows);
}

bool vsipl_read(Importer *importer) {
    g_autoptr(GHashTable) open = number_table_new(g_free);
    Parser parser = {.importer = importer, .open = open};
    const char *flaw = NULL;
    if (!g_utf8_validate(importer->text, importer->end - importer->text, &flaw))
        return import_fail(importer, flaw, "this is not UTF-8 text; save the file as UTF-8");
    for (const char *at = importer->text; at < importer->end; at++) {
        g_autofree char *line = g_strndup(at, strcspn(at, "\r\n"));
        parser.line = at;
        at += strlen(line);
        if (!read_line(&parser, line)) return false;
    }
    if (!parser.mode)
        return import_fail(importer, importer->text,
                           "there is no \"# mode:\" line, so this is not a file of VSIPL++");
    finish(&parser);
    return true;
}
