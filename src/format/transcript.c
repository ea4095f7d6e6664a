#include "format/transcript.h"

#include <stdlib.h>
#include <string.h>

typedef struct TranscribedNode {
    uint64_t calls; /* as last written */
    uint32_t epoch;
    bool is_defined;
} TranscribedNode;

#define PUT(transcript, type, ...)                                                                 \
    (transcript)->put((transcript)->context, type, FIELDS(__VA_ARGS__))

static uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

bool ledger_open_call(const Ledger *ledger, uint32_t number, uint64_t now, uint64_t *start,
                      uint64_t *end) {
    const RegionNode *node = &ledger->nodes[number];
    *start = node->start;
    *end = node->left ? node->left : now;
    return now && *start && *start <= *end && *end >= ledger->reset_ticks;
}

NodeTotals ledger_node_totals(const Ledger *ledger, uint32_t number, uint64_t now) {
    const RegionNode *node = &ledger->nodes[number];
    NodeTotals totals = {0};
    if (node->epoch == ledger->epoch) {
        atomic_thread_fence(memory_order_acquire);
        totals = node->totals;
    }
    uint64_t start = 0;
    uint64_t end = 0;
    if (ledger_open_call(ledger, number, now, &start, &end)) {
        node_totals_add(&totals, end - start, 0, 0);
        totals.unfinished++;
    }
    return totals;
}

/* Takes the part at *offset, and moves past it. */
static Field name_part(const Ledger *ledger, uint32_t *offset) {
    const uint32_t start = at_most(*offset, NAME_TEXT_BYTES - 1);
    const size_t length =
        strnlen(ledger->name_text + start, at_most(NAME_TEXT_BYTES - start, MAX_NAME_PART_BYTES));
    *offset = start + (uint32_t)length + 1;
    return BYTES(ledger->name_text + start, length);
}

static void put_state(const Transcript *transcript) {
    const Ledger *ledger = transcript->ledger;
    uint64_t untraced = 0;
    for (uint32_t i = 0; i < at_most(ledger->thread_count, MAX_REGION_THREADS); i++)
        untraced += ledger->threads[i].untraced;
    PUT(transcript, RECORD_REGION_STATE, NUMBER(transcript->origin.ns),
        NUMBER(ledger->is_tracing != 0), NUMBER(ledger->pair_ticks), NUMBER(ledger->floor_ticks),
        NUMBER(transcript->epoch), NUMBER(ledger->reset_ticks), NUMBER(untraced),
        NUMBER(ledger->unrecorded), NUMBER(ledger->threads_merged));
}

/* Only the pages that are touched take memory. */
static bool prepare(Transcript *transcript) {
    if (transcript->nodes) return true;
    if (!transcript->counter_changes)
        transcript->counter_changes = calloc(MAX_REGION_NAMES, sizeof(uint32_t));
    if (transcript->counter_changes)
        transcript->nodes = calloc(MAX_REGION_NODES, sizeof(TranscribedNode));
    if (!transcript->nodes) return false;
    PUT(transcript, RECORD_CLOCK, NUMBER(transcript->origin.ticks), NUMBER(transcript->origin.ns));
    put_state(transcript);
    return true;
}

void transcript_clear(Transcript *transcript) {
    free(transcript->nodes);
    free(transcript->counter_changes);
}

// NOLINTNEXTLINE(misc-no-recursion): each parent is shallower, so at most MAX_REGION_DEPTH deep
static bool define_at_depth(Transcript *transcript, uint32_t number, uint32_t deepest) {
    const Ledger *ledger = transcript->ledger;
    if (number >= MAX_REGION_NODES) return false;
    if (transcript->nodes[number].is_defined) return true;
    const RegionNode *node = &ledger->nodes[number];
    const uint32_t depth = node->depth;
    const uint32_t id = node_name(node);
    const uint32_t parent = depth > 2 ? node_parent(node) : 0;
    if (depth < 2 || depth > deepest || id == CALIBRATION_NAME || id >= MAX_REGION_NAMES ||
        (depth > 2 && !define_at_depth(transcript, parent, depth - 1)))
        return false;
    const RegionName about = ledger->names[id];
    uint32_t offset = about.text;
    const Field group = name_part(ledger, &offset);
    const Field name = name_part(ledger, &offset);
    const uint64_t thread = transcript->thread_id(
        transcript->context, ledger->threads[node->thread % MAX_REGION_THREADS].tid);
    PUT(transcript, RECORD_REGION, NUMBER(number), NUMBER(parent), NUMBER(thread), group, name,
        signed_field(about.level), NUMBER(about.kind % REGION_COUNTER));
    return transcript->nodes[number].is_defined = true;
}

bool transcript_define(Transcript *transcript, uint32_t number) {
    return prepare(transcript) && define_at_depth(transcript, number, MAX_REGION_DEPTH + 1);
}

/* Stores a status, a count, and four fields for each class with calls. Returns how many fields. */
static size_t size_fields(const Ledger *ledger, uint32_t number, Field *fields) {
    const RegionNode *node = &ledger->nodes[number];
    const SizeTotals *sizes = node->epoch == ledger->epoch ? node_sizes(ledger, node) : NULL;
    size_t count = 2;
    for (unsigned i = 0; sizes && i < SIZE_CLASSES; i++) {
        const SizeTotals sum = sizes[i];
        const Field row[] = {NUMBER(i), NUMBER(sum.calls), NUMBER(sum.flops), NUMBER(sum.bytes)};
        if (!sum.calls) continue;
        memcpy(fields + count, row, sizeof row);
        count += sizeof row / sizeof *row;
    }
    fields[0] = NUMBER(node->size_table > SIZE_TABLES ? SIZES_LOST : SIZES_LISTED);
    fields[1] = NUMBER((count - 2) / 4);
    return count;
}

static bool update_node(Transcript *transcript, uint32_t number, uint64_t closing_ticks) {
    TranscribedNode *known = &transcript->nodes[number];
    const NodeTotals totals = ledger_node_totals(transcript->ledger, number, closing_ticks);
    if (!transcript_define(transcript, number) || !totals.calls ||
        (!closing_ticks && totals.calls == known->calls && known->epoch == transcript->epoch))
        return false;
    known->calls = totals.calls;
    known->epoch = transcript->epoch;
    uint64_t start = 0;
    uint64_t end = 0;
    if (!ledger_open_call(transcript->ledger, number, closing_ticks, &start, &end)) start = end = 0;
    enum { TOTALS_FIELDS = 11 };
    Field fields[TOTALS_FIELDS + 2 + 4 * SIZE_CLASSES];
    const Field head[TOTALS_FIELDS] = {
        NUMBER(number),         NUMBER(totals.calls),      NUMBER(totals.ticks),
        NUMBER(totals.flops),   NUMBER(totals.bytes),      NUMBER(totals.shortest),
        NUMBER(totals.longest), NUMBER(totals.unfinished), NUMBER(totals.overlapped),
        NUMBER(start),          NUMBER(end - start)};
    memcpy(fields, head, sizeof head);
    transcript->put(transcript->context, RECORD_REGION_TOTALS, fields,
                    TOTALS_FIELDS +
                        size_fields(transcript->ledger, number, fields + TOTALS_FIELDS));
    return true;
}

static bool update_counter(Transcript *transcript, uint32_t id) {
    const RegionName about = transcript->ledger->names[id];
    if (!about.changes || about.changes == transcript->counter_changes[id]) return false;
    transcript->counter_changes[id] = about.changes;
    uint32_t offset = about.text;
    const Field group = name_part(transcript->ledger, &offset);
    const Field name = name_part(transcript->ledger, &offset);
    PUT(transcript, RECORD_COUNTER, group, name, signed_field(about.integer),
        NUMBER(about.real_bits));
    return true;
}

uint32_t transcript_update(Transcript *transcript, ClockPair now, bool is_last) {
    const Ledger *ledger = transcript->ledger;
    if (!prepare(transcript)) return 0;
    const uint32_t names = at_most(ledger->name_count, MAX_REGION_NAMES);
    const uint32_t epoch = ledger->epoch;
    if (epoch != transcript->epoch)
        memset(transcript->counter_changes, 0, names * sizeof(uint32_t));
    transcript->epoch = epoch;
    PUT(transcript, RECORD_CLOCK, NUMBER(now.ticks), NUMBER(now.ns));
    put_state(transcript);
    uint32_t written = 0;
    for (uint32_t number = 1; number <= at_most(ledger->node_count, MAX_REGION_NODES - 1); number++)
        written += update_node(transcript, number, is_last ? now.ticks : 0);
    for (uint32_t id = 0; id < names; id++) written += update_counter(transcript, id);
    return written;
}

void transcript_put_trace(const Transcript *transcript, uint32_t thread, bool starts_block,
                          const uint8_t *bytes, size_t size) {
    PUT(transcript, RECORD_TRACE, NUMBER(thread % MAX_REGION_THREADS), NUMBER(starts_block),
        BYTES(bytes, size));
}
