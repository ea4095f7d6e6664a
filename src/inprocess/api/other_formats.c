#include "inprocess/api/other_formats.h"

#include "format/exchange/exchange.h"
#include "format/trace.h"
#include "inprocess/api/clock.h"
#include "inprocess/api/flopwatch.h"
#include "inprocess/api/names.h"
#include "inprocess/api/own_ledger.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    long double ns_per_tick;
    uint64_t now;
    uint32_t node_count; /* one more than the highest number */
    TracedWork *work;
    Span *spans;
    size_t count, room;
    bool lacks_memory;
} Collector;

/* NULL for a root, or a node that is hidden or half made. */
static const Name *name_of(uint32_t number) {
    const RegionNode *node = &own.ledger->nodes[number];
    return node->depth > 1 && node_name(node) != CALIBRATION_NAME ? name_at(node_name(node)) : NULL;
}

static int64_t to_ns(const Collector *collector, const Name *name, uint64_t ticks) {
    return name->kind == REGION_ADDED
               ? (int64_t)ticks
               : (int64_t)((long double)(int64_t)ticks * collector->ns_per_tick + 0.5L);
}

static void add_span(Collector *collector, const TraceEntry *entry) {
    const Name *name = name_of(entry->node);
    if (!name) return;
    const uint64_t origin = name->kind == REGION_ADDED ? own.origin.ns : own.origin.ticks;
    if (own.ledger->epoch && (int64_t)(entry->end - origin) < 0) return;
    if (collector->count == collector->room) {
        Span *grown = reallocarray(collector->spans, 2 * collector->room + 1024, sizeof(Span));
        if ((collector->lacks_memory |= !grown)) return;
        collector->spans = grown;
        collector->room = 2 * collector->room + 1024;
    }
    collector->spans[collector->count++] = (Span){name->group,
                                                  name->name,
                                                  name->level,
                                                  name->kind == REGION_INSTANT,
                                                  own.ledger->nodes[entry->node].thread,
                                                  to_ns(collector, name, entry->start - origin),
                                                  to_ns(collector, name, entry->end - origin),
                                                  entry->flops,
                                                  entry->bytes};
}

static void add_block(void *context, uint32_t thread, const uint8_t *bytes, size_t size) {
    (void)thread;
    Collector *collector = context;
    TraceCursor cursor = {bytes, bytes + size, 0, collector->work, MAX_REGION_NODES};
    for (TraceEntry entry; trace_next(&cursor, &entry);) add_span(collector, &entry);
}

static int write_spans(Collector *collector, FILE *file, fw_format format, Rank rank) {
    collector->work = calloc(MAX_REGION_NODES, sizeof(TracedWork));
    int error = collector->work ? own_ledger_read_trace(add_block, collector) : ENOMEM;
    for (uint32_t number = collector->node_count; number-- > 1;) {
        TraceEntry open = {.node = number};
        if (ledger_open_call(own.ledger, number, collector->now, &open.start, &open.end))
            add_span(collector, &open);
    }
    if (!error && collector->lacks_memory) error = ENOMEM;
    if (!error && format == FW_FORMAT_NESO)
        neso_write(file, rank_or_zero(rank), collector->spans, collector->count);
    else if (!error && !vsipl_trace_write(file, collector->spans, collector->count))
        error = ENOMEM;
    free(collector->work);
    free(collector->spans);
    return error;
}

static int write_totals(const Collector *collector, FILE *file) {
    SpanTotals *rows = calloc(collector->node_count, sizeof *rows);
    for (uint32_t number = 1; rows && number < collector->node_count; number++) {
        const Name *name = name_of(number);
        if (!name || name->kind == REGION_INSTANT) continue;
        const NodeTotals totals = ledger_node_totals(own.ledger, number, collector->now);
        const uint32_t parent = node_parent(&own.ledger->nodes[number]);
        rows[number] = (SpanTotals){
            name_of(parent) ? &rows[parent] : NULL,         name->group, name->name, totals.calls,
            (uint64_t)to_ns(collector, name, totals.ticks), totals.flops};
    }
    const bool is_written = rows && vsipl_accum_write(file, rows, collector->node_count);
    free(rows);
    return is_written ? 0 : ENOMEM;
}

int other_format_write(FILE *file, fw_format format, Rank rank) {
    Collector collector = {.ns_per_tick = library_ns_per_tick(),
                           .now = clock_pair_now().ticks,
                           .node_count = own.ledger->node_count + 1};
    return format == FW_FORMAT_VSIPL_ACCUM ? write_totals(&collector, file)
                                           : write_spans(&collector, file, format, rank);
}
