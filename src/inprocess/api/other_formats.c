/* Gathers the library's ledger for the writers in exchange/. */
#include "inprocess/api/library.h"

#include "format/exchange/exchange.h"
#include "format/trace.h"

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
} Gathering;

/* NULL for a root, or a node that is hidden or half made. */
static const Name *name_of(uint32_t number) {
    const RegionNode *node = &alone.ledger->nodes[number];
    return node->depth > 1 && node_name(node) != CALIBRATION_NAME ? name_at(node_name(node)) : NULL;
}

static int64_t to_ns(const Gathering *gathering, const Name *name, uint64_t ticks) {
    return name->kind == REGION_ADDED
               ? (int64_t)ticks
               : (int64_t)((long double)(int64_t)ticks * gathering->ns_per_tick + 0.5L);
}

static void add_span(Gathering *gathering, const TraceEntry *entry) {
    const Name *name = name_of(entry->node);
    if (!name) return;
    const uint64_t origin = name->kind == REGION_ADDED ? alone.origin.ns : alone.origin.ticks;
    if (alone.ledger->epoch && (int64_t)(entry->end - origin) < 0) return;
    if (gathering->count == gathering->room) {
        Span *grown = reallocarray(gathering->spans, 2 * gathering->room + 1024, sizeof(Span));
        if ((gathering->lacks_memory |= !grown)) return;
        gathering->spans = grown;
        gathering->room = 2 * gathering->room + 1024;
    }
    gathering->spans[gathering->count++] = (Span){name->group,
                                                  name->name,
                                                  name->level,
                                                  name->kind == REGION_INSTANT,
                                                  alone.ledger->nodes[entry->node].thread,
                                                  to_ns(gathering, name, entry->start - origin),
                                                  to_ns(gathering, name, entry->end - origin),
                                                  entry->flops,
                                                  entry->bytes};
}

static void add_block(void *context, uint32_t thread, const uint8_t *bytes, size_t size) {
    (void)thread;
    Gathering *gathering = context;
    TraceCursor cursor = {bytes, bytes + size, 0, gathering->work, MAX_REGION_NODES};
    for (TraceEntry entry; trace_next(&cursor, &entry);) add_span(gathering, &entry);
}

static int write_spans(Gathering *gathering, FILE *file, fw_format format, Rank rank) {
    gathering->work = calloc(MAX_REGION_NODES, sizeof(TracedWork));
    int error = gathering->work ? alone_read_trace(add_block, gathering) : ENOMEM;
    for (uint32_t number = gathering->node_count; number-- > 1;) {
        TraceEntry open = {.node = number};
        if (ledger_open_call(alone.ledger, number, gathering->now, &open.start, &open.end))
            add_span(gathering, &open);
    }
    if (!error && gathering->lacks_memory) error = ENOMEM;
    if (!error && format == FW_FORMAT_NESO)
        neso_write(file, rank_or_zero(rank), gathering->spans, gathering->count);
    else if (!error && !vsipl_trace_write(file, gathering->spans, gathering->count))
        error = ENOMEM;
    free(gathering->work);
    free(gathering->spans);
    return error;
}

static int write_totals(const Gathering *gathering, FILE *file) {
    SpanTotals *rows = calloc(gathering->node_count, sizeof *rows);
    for (uint32_t number = 1; rows && number < gathering->node_count; number++) {
        const Name *name = name_of(number);
        if (!name || name->kind == REGION_INSTANT) continue;
        const NodeTotals totals = ledger_node_totals(alone.ledger, number, gathering->now);
        const uint32_t parent = node_parent(&alone.ledger->nodes[number]);
        rows[number] = (SpanTotals){
            name_of(parent) ? &rows[parent] : NULL,         name->group, name->name, totals.calls,
            (uint64_t)to_ns(gathering, name, totals.ticks), totals.flops};
    }
    const bool is_written = rows && vsipl_accum_write(file, rows, gathering->node_count);
    free(rows);
    return is_written ? 0 : ENOMEM;
}

int other_format_write(FILE *file, fw_format format, Rank rank) {
    Gathering gathering = {.ns_per_tick = library_ns_per_tick(),
                           .now = clock_pair_now().ticks,
                           .node_count = alone.ledger->node_count + 1};
    return format == FW_FORMAT_VSIPL_ACCUM ? write_totals(&gathering, file)
                                           : write_spans(&gathering, file, format, rank);
}
