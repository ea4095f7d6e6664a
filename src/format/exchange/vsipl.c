#include "format/exchange/exchange.h"

#include "format/exchange/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void put_header(FILE *file, const char *mode, const char *columns) {
    fprintf(file, "# mode: %s\n# timer: Posix_time\n# clocks_per_sec: 1000000000\n# \n# %s\n", mode,
            columns);
}

/* Readers split a row at any lone colon, and trim the pieces. So such bytes become \xNN, as do
   control characters and what is not UTF-8. */
static void put_part(FILE *file, const char *text, bool keeps_pairs) {
    for (const char *at = text; *at; at++) {
        const unsigned char byte = (unsigned char)*at;
        const bool is_at_edge = at == text || !at[1];
        const int length = utf8_length((const unsigned char *)at);
        const bool is_control =
            byte < ' ' || byte == 0x7f || (byte == 0xc2 && (unsigned char)at[1] < 0xa0);
        if (keeps_pairs && at != text && strspn(at, ":") == 2 && at[-1] != ':' && at[2])
            fprintf(file, "%c:", *at++);
        else if (byte == ':' || byte == '\\' || is_control || !length ||
                 (is_at_edge && (byte == ' ' || byte == '#')))
            fprintf(file, "\\x%02x", byte);
        else
            at += fwrite(at, (size_t)length, 1, file) * (length - 1);
    }
}

static void put_tag(FILE *file, const char *group, const char *name) {
    put_part(file, group, false);
    if (*group) fputs(VSIPL_GROUP_SEPARATOR, file);
    put_part(file, name, *group);
}

typedef struct {
    const Span *span;
    bool is_end;
} Edge;

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* At one moment: what ends there, then what has no length, then what begins. */
static int phase(const Edge *edge) {
    return edge->span->start_ns == edge->span->end_ns ? 1 : edge->is_end ? 0 : 2;
}

static int compare_edges(const void *a, const void *b) {
    const Edge *left = a;
    const Edge *right = b;
    const Span *first = left->span;
    const Span *second = right->span;
    int order = compare(first->thread, second->thread);
    if (!order)
        order = compare(left->is_end ? first->end_ns : first->start_ns,
                        right->is_end ? second->end_ns : second->start_ns);
    if (!order) order = compare(phase(left), phase(right));
    if (!order && phase(left) == 0) order = compare(second->start_ns, first->start_ns);
    if (!order && phase(left) == 2) order = compare(second->end_ns, first->end_ns);
    if (!order) order = compare(first - second, 0) * (phase(left) == 2 ? -1 : 1);
    return order ? order : compare(left->is_end, right->is_end);
}

/* The format has no threads, and nests whatever overlaps. So each thread's rows stand together,
   under a comment that other readers pass over. */
bool vsipl_trace_write(FILE *file, const Span *spans, size_t count) {
    Edge *edges = calloc(2 * count + 1, sizeof *edges);
    size_t *begun_at = edges ? calloc(count + 1, sizeof *begun_at) : NULL;
    size_t edge_count = 0;
    int64_t zero = 0; /* ticks are never negative */
    for (size_t i = 0; begun_at && i < count; i++) {
        edges[edge_count++] = (Edge){&spans[i], false};
        if (!spans[i].is_instant) edges[edge_count++] = (Edge){&spans[i], true};
        if (spans[i].start_ns < zero) zero = spans[i].start_ns;
    }
    if (begun_at) qsort(edges, edge_count, sizeof *edges, compare_edges);
    put_header(file, "pm_trace", "index : tag : ticks : open id : op count");
    for (size_t i = 0; i < edge_count; i++) {
        const Span *span = edges[i].span;
        size_t *begun = &begun_at[span - spans];
        if (edges[0].span->thread != edges[edge_count - 1].span->thread &&
            (i == 0 || span->thread != edges[i - 1].span->thread))
            fprintf(file, "# thread: %" PRIu32 "\n", span->thread);
        fprintf(file, "%zu : ", i + 1);
        put_tag(file, span->group, span->name);
        fprintf(file, " : %" PRIu64 " : %" PRId64 " : %" PRIu64 "\n",
                (uint64_t)(edges[i].is_end ? span->end_ns : span->start_ns) - (uint64_t)zero,
                span->is_instant ? -1 : (int64_t)*begun, edges[i].is_end ? 0 : span->flops);
        *begun = i + 1;
    }
    const bool is_whole = begun_at != NULL;
    free(edges);
    free(begun_at);
    return is_whole;
}

typedef struct {
    char *path;
    SpanTotals totals;
} Line;

// NOLINTNEXTLINE(misc-no-recursion): as deep as the regions, which is bounded
static void put_path(FILE *file, const SpanTotals *row) {
    if (row->parent) put_path(file, row->parent);
    if (row->parent) fputs(VSIPL_PATH_SEPARATOR, file);
    put_tag(file, row->group, row->name);
}

static char *path_of(const SpanTotals *row) {
    char *path = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&path, &size);
    if (text) put_path(text, row);
    if (text && fclose(text) == 0) return path;
    free(path);
    return NULL;
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(((const Line *)a)->path, ((const Line *)b)->path);
}

static void put_lines(FILE *file, Line *lines, size_t count) {
    qsort(lines, count, sizeof *lines, compare_lines);
    put_header(file, "pm_accum", "tag : total ticks : num calls : op count : mops");
    for (Line *line = lines; line < lines + count; line++) {
        const SpanTotals *sum = &line->totals;
        if (line + 1 < lines + count && strcmp(line->path, line[1].path) == 0) {
            line[1].totals.calls += sum->calls;
            line[1].totals.ns += sum->ns;
            line[1].totals.flops += sum->flops;
        } else if (sum->calls) {
            fprintf(file, "%s : %" PRIu64 " : %" PRIu64 " : %.0Lf : %Lg\n", line->path, sum->ns,
                    sum->calls, sum->flops / sum->calls, sum->ns ? 1e3L * sum->flops / sum->ns : 0);
        }
    }
}

bool vsipl_accum_write(FILE *file, const SpanTotals *rows, size_t count) {
    Line *lines = calloc(count + 1, sizeof *lines);
    size_t line_count = 0;
    bool is_whole = lines != NULL;
    for (size_t i = 0; is_whole && i < count; i++) {
        if (!rows[i].name) continue;
        lines[line_count] = (Line){path_of(&rows[i]), rows[i]};
        is_whole = lines[line_count++].path != NULL;
    }
    if (is_whole) put_lines(file, lines, line_count);
    while (line_count) free(lines[--line_count].path);
    free(lines);
    return is_whole;
}
