/* Jansson parses one entry at a time, so that a large file is never one tree and every fault has a
   line. */
#include "model/import/importer.h"

#include "abi/regions.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

typedef struct {
    Importer *importer;
    const char *at;
    const char *entry; /* where the last value began */
    bool has_rank, has_regions;
    bool has_long_times; /* some have more than NESO-Particles' six digits */
    double latest_s;
    GArray *threads;
    const char *first_doubtful; /* see may_have_decimal_commas */
    bool has_plain_region;      /* one of 7 items that cannot have them */
} Parser;

/* NESO-Particles writes in the program's locale, whose commas look like those between items. */
#define LOCALE_ADVICE                                                                              \
    "write times as 0.25 or 1.0 and counts as 48000, by running the program with LC_ALL=C"

/* Moves past `mark`, if that is next. */
static bool take(Parser *parser, char mark) {
    parser->at += strspn(parser->at, " \t\r\n");
    const bool is_next = *parser->at == mark;
    parser->at += is_next;
    return is_next;
}

static bool fail_cut_or(const Parser *parser, const char *at, const char *cause) {
    const bool is_cut = at + strspn(at, " \t\r\n") >= parser->importer->end;
    return import_fail(parser->importer, at, "%s",
                       is_cut ? "the file is cut short; write or copy it again" : cause);
}

/* As after "0,0" in 0,05 or "48,0" in 48,000, and after "4.800" in 4.800.000. */
static bool is_in_local_number(const char *start, const char *at) {
    const char *digits = at;
    while (digits > start && g_ascii_isdigit(digits[-1])) digits--;
    return digits - start >= 2 && digits < at && g_ascii_isdigit(digits[-2]) &&
           (digits[-1] == ',' ? *digits == '0' && g_ascii_isdigit(digits[1])
                              : digits[-1] == '.' && *at == '.');
}

static json_t *take_value(Parser *parser) {
    const Importer *importer = parser->importer;
    json_error_t fault;
    parser->entry = parser->at += strspn(parser->at, " \t\r\n");
    if (*parser->at == ']' || *parser->at == '}') {
        import_fail(importer, parser->at,
                    "a value is missing before this %c; add it, or remove the last comma",
                    *parser->at);
        return NULL;
    }
    json_t *value = json_loadb(parser->at, (size_t)(importer->end - parser->at),
                               JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, &fault);
    parser->at += fault.position;
    if (value) return value;
    if (is_in_local_number(parser->entry, parser->at) ||
        is_in_local_number(parser->entry, parser->at - 1)) {
        import_fail(importer, parser->at,
                    "a number has a decimal comma or a thousands separator; " LOCALE_ADVICE);
        return NULL;
    }
    const bool is_encoding = json_error_code(&fault) == json_error_invalid_utf8;
    g_autofree char *cause = g_strdup_printf(
        "%s; %s", fault.text,
        is_encoding ? "save the file as UTF-8"
                    : "mend the JSON there (NESO-Particles leaves out the \\ that a \" or \\ in a "
                      "name needs)");
    fail_cut_or(parser, parser->at, cause);
    return NULL;
}

static bool take_time(Parser *parser, const json_t *value, double *seconds) {
    const double longest_s = 1e9;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    *seconds = json_number_value(value);
    if (!parser->has_long_times)
        parser->has_long_times =
            g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%g", *seconds), NULL) != *seconds;
    parser->latest_s = fmax(parser->latest_s, *seconds);
    return json_is_number(value) && fabs(*seconds) <= longest_s;
}

static bool take_count(const json_t *value, uint64_t *count) {
    const double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number >= 0x1p64) return false;
    *count = json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)number;
    return true;
}

static bool is_fraction(const json_t *value) {
    return json_number_value(value) != floor(json_number_value(value));
}

/* No version writes more numbers than these, nor a fraction for a level or for bytes. */
static bool has_split_numbers(const json_t *items, RegionKind kind) {
    if (kind == REGION_INSTANT) return json_is_number(json_array_get(items, 3));
    return json_is_number(json_array_get(items, 7)) ||
           (json_is_number(json_array_get(items, 5)) &&
            !json_is_number(json_array_get(items, 6))) ||
           is_fraction(json_array_get(items, 4)) || is_fraction(json_array_get(items, 5));
}

/* Two decimal commas make an old region of 5 items look like one of 7, with whole seconds. */
static bool may_have_decimal_commas(const char *entry, const char *end) {
    g_autofree char *text = g_strndup(entry, (gsize)(end - entry));
    return g_regex_match_simple("\",\\s*(\\d+,\\d*[1-9](e-\\d+)?,\\s*){2}-?\\d+\\s*]$", text, 0, 0);
}

static bool take_span(Parser *parser, const json_t *items, RegionKind kind) {
    Importer *importer = parser->importer;
    const char *group = json_string_value(json_array_get(items, 0));
    const char *name = json_string_value(json_array_get(items, 1));
    ImportedSpan span = {.kind = kind, .order = importer->spans->len};
    Interval *interval = &span.interval;
    if (!group || !name || !take_time(parser, json_array_get(items, 2), &interval->start_s) ||
        !take_time(parser, json_array_get(items, kind == REGION_INSTANT ? 2 : 3), &interval->end_s))
        return import_fail(importer, parser->entry, "%s",
                           kind == REGION_INSTANT
                               ? "an event must be two names in quotes and a time in seconds"
                               : "a region must begin with two names in quotes, and its start and "
                                 "end in seconds");
    if (has_split_numbers(items, kind))
        return import_fail(importer, parser->entry,
                           "this %s has too many numbers, as it would with decimal commas or "
                           "thousands separators; " LOCALE_ADVICE,
                           kind == REGION_INSTANT ? "event" : "region");
    if (kind == REGION_TIMED && json_array_size(items) == 7 && !parser->has_plain_region) {
        parser->has_plain_region = !may_have_decimal_commas(parser->entry, parser->at);
        if (!parser->first_doubtful) parser->first_doubtful = parser->entry;
    }
    const json_t *level = kind == REGION_TIMED ? json_array_get(items, 4) : NULL;
    if (level && (!json_is_number(level) || fabs(json_number_value(level)) > INT32_MAX))
        return import_fail(importer, parser->entry, "a region's level must be a 32-bit number");
    if (level && json_array_size(items) >= 7 &&
        (!take_count(json_array_get(items, 5), &interval->bytes) ||
         !take_count(json_array_get(items, 6), &interval->flops)))
        return import_fail(importer, parser->entry,
                           "a region's bytes and flops must be numbers, 0 or more");
    /* A region that was added but never ended has an end long before its start. */
    interval->is_unfinished = interval->end_s < interval->start_s;
    interval->end_s = fmax(interval->end_s, interval->start_s);
    span.level = (int32_t)json_number_value(level);
    span.group = g_string_chunk_insert_const(importer->profile->strings, group);
    span.name = g_string_chunk_insert_const(importer->profile->strings, name);
    g_array_append_val(importer->spans, span);
    return true;
}

static bool take_thread(Parser *parser, const json_t *value) {
    uint64_t thread = 0;
    if (!take_count(value, &thread) || thread > UINT32_MAX)
        return import_fail(parser->importer, parser->entry,
                           "a thread must be a 32-bit number, 0 or more");
    g_array_append_val(parser->threads, thread);
    return true;
}

static bool take_list(Parser *parser, const char *key) {
    if (!take(parser, '[')) return fail_cut_or(parser, parser->at, "a list in [ ] must come here");
    if (take(parser, ']')) return true;
    do {
        json_auto_t *value = take_value(parser);
        if (!value ||
            !(strcmp(key, "region_threads") == 0
                  ? take_thread(parser, value)
                  : take_span(parser, value, *key == 'e' ? REGION_INSTANT : REGION_TIMED)))
            return false;
    } while (take(parser, ','));
    return take(parser, ']') || fail_cut_or(parser, parser->at, "a , or ] is missing before this");
}

static bool take_member(Parser *parser) {
    json_auto_t *word = take_value(parser);
    const char *key = json_string_value(word);
    if (!word) return false;
    if (!key || !take(parser, ':'))
        return fail_cut_or(parser, parser->at, "a key in quotes and a : must come here");
    parser->has_regions |= strcmp(key, "regions") == 0;
    if (g_strv_contains((const char *[]){"events", "regions", "region_threads", NULL}, key))
        return take_list(parser, key);
    json_auto_t *value = take_value(parser);
    if (!value || strcmp(key, "rank") != 0) return value != NULL;
    uint64_t rank = 0;
    parser->has_rank = take_count(value, &rank) && rank <= INT32_MAX;
    parser->importer->process->rank = (int64_t)rank;
    return parser->has_rank ||
           import_fail(parser->importer, parser->entry, "the rank must be a number, 0 or more");
}

bool neso_read(Importer *importer) {
    g_autoptr(GArray) threads = ARRAY_OF(uint64_t);
    Parser parser = {.importer = importer, .at = importer->text, .threads = threads};
    take(&parser, '{');
    if (!take(&parser, '}')) {
        do
            if (!take_member(&parser)) return false;
        while (take(&parser, ','));
        if (!take(&parser, '}'))
            return fail_cut_or(&parser, parser.at, "a , or } is missing before this");
    }
    parser.at += strspn(parser.at, " \t\r\n");
    if (parser.at != importer->end)
        return import_fail(importer, parser.at, "more follows the last }; keep one rank to a file");
    if (!parser.has_rank || !parser.has_regions)
        return import_fail(importer, importer->text,
                           "there is no \"%s\", so this is not a file of NESO-Particles",
                           parser.has_regions ? "rank" : "regions");
    if (parser.first_doubtful && !parser.has_plain_region)
        return import_fail(importer, parser.first_doubtful,
                           "this region's times may have decimal commas; " LOCALE_ADVICE);
    for (unsigned i = 0, next = 0; i < importer->spans->len && next < threads->len; i++) {
        ImportedSpan *span = AT(importer->spans, ImportedSpan, i);
        if (span->kind == REGION_TIMED) span->thread = (uint32_t)*AT(threads, uint64_t, next++);
    }
    if (!parser.has_long_times && parser.latest_s > 0)
        importer->process->regions->floor_s = pow(10, floor(log10(parser.latest_s)) - 5);
    nest_spans(importer);
    return true;
}
