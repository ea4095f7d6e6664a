/* A loop is a strongly connected set of blocks. Without the edges back to its header, what is still
   connected are the loops inside it. Unlike dominators, this also serves loops with two entries,
   which optimisers and assembly both have. */
#include "code/counting/graph.h"

#include "format/format.h"

enum { UNSEEN = -1 };

/* A node is a block, or the one after the last: that joins every computed jump to every orphan. */
typedef struct {
    int32_t loop;                /* the innermost so far */
    int32_t order, lowest, edge; /* of Tarjan's search */
    bool is_open;
} Node;

typedef struct {
    FlowGraph *graph;
    Node *nodes;
    int32_t switch_node;
    GArray *orphans, *path, *open; /* nodes */
    int32_t visits;
} Nesting;

static int32_t edge_count(const Nesting *nesting, int32_t node) {
    return node == nesting->switch_node ? (int32_t)nesting->orphans->len : 2;
}

static int32_t successor(const Nesting *nesting, int32_t node, int32_t edge) {
    if (node == nesting->switch_node) return *AT(nesting->orphans, int32_t, edge);
    const Block *block = graph_block(nesting->graph, node);
    if (edge == 0) return block->next;
    return block->end == END_COMPUTED_JUMP ? nesting->switch_node : block->taken;
}

/* The successor if the edge stays in `loop` and does not go back to its header; else NO_BLOCK. */
static int32_t inner_successor(const Nesting *nesting, int32_t loop, int32_t node, int32_t edge) {
    const int32_t to = successor(nesting, node, edge);
    const bool goes_back = loop != NO_LOOP && to == graph_loop(nesting->graph, loop)->header;
    return to == NO_BLOCK || goes_back || nesting->nodes[to].loop != loop ? NO_BLOCK : to;
}

static int32_t last_of(const GArray *nodes) {
    return *AT(nodes, int32_t, nodes->len - 1);
}

static void visit(Nesting *nesting, int32_t node) {
    Node *own = &nesting->nodes[node];
    *own = (Node){own->loop, nesting->visits, nesting->visits, 0, true};
    nesting->visits++;
    g_array_append_val(nesting->path, node);
    g_array_append_val(nesting->open, node);
}

/* Takes the set that `root` was the first of, and makes it a loop if it has a cycle. */
static void close_set(Nesting *nesting, int32_t parent, int32_t root) {
    GArray *loops = nesting->graph->loops;
    const bool has_cycle =
        last_of(nesting->open) != root ||
        (root != nesting->switch_node && inner_successor(nesting, parent, root, 1) == root);
    for (int32_t node = NO_BLOCK; node != root;) {
        node = last_of(nesting->open);
        g_array_set_size(nesting->open, nesting->open->len - 1);
        nesting->nodes[node].is_open = false;
        if (has_cycle) nesting->nodes[node].loop = (int32_t)loops->len;
    }
    if (!has_cycle) return;
    const Loop loop = {.header = NO_BLOCK,
                       .latch = NO_BLOCK,
                       .parent = parent,
                       .depth =
                           parent == NO_LOOP ? 1 : graph_loop(nesting->graph, parent)->depth + 1,
                       .is_closed = true};
    g_array_append_val(loops, loop);
    if (parent != NO_LOOP) graph_loop(nesting->graph, parent)->has_inner_loops = true;
}

static void search_from(Nesting *nesting, int32_t start) {
    const int32_t loop = nesting->nodes[start].loop;
    for (visit(nesting, start); nesting->path->len;) {
        const int32_t node = last_of(nesting->path);
        Node *own = &nesting->nodes[node];
        if (own->edge < edge_count(nesting, node)) {
            const int32_t to = inner_successor(nesting, loop, node, own->edge++);
            if (to != NO_BLOCK && nesting->nodes[to].order == UNSEEN)
                visit(nesting, to);
            else if (to != NO_BLOCK && nesting->nodes[to].is_open)
                own->lowest = MIN(own->lowest, nesting->nodes[to].order);
            continue;
        }
        g_array_set_size(nesting->path, nesting->path->len - 1);
        if (nesting->path->len) {
            Node *before = &nesting->nodes[last_of(nesting->path)];
            before->lowest = MIN(before->lowest, own->lowest);
        }
        if (own->lowest == own->order) close_set(nesting, loop, node);
    }
}

/* For the loops from `first` on. The header is the first block that is entered from outside, or
   else the first of all. */
static void choose_headers(const Nesting *nesting, int32_t first) {
    const Node *nodes = nesting->nodes;
    for (int32_t node = 0; node <= nesting->switch_node; node++)
        for (int32_t edge = 0; edge < edge_count(nesting, node); edge++) {
            const int32_t to = successor(nesting, node, edge);
            if (to == NO_BLOCK || to == nesting->switch_node || nodes[to].loop < first ||
                nodes[to].loop == nodes[node].loop)
                continue;
            Loop *loop = graph_loop(nesting->graph, nodes[to].loop);
            if (loop->header == NO_BLOCK || to < loop->header) loop->header = to;
        }
    for (int32_t node = 0; node < nesting->switch_node; node++) {
        if (nodes[node].loop < first) continue;
        Loop *loop = graph_loop(nesting->graph, nodes[node].loop);
        const Block *block = graph_block(nesting->graph, node);
        if (loop->header == NO_BLOCK) loop->header = node;
        if (loop->latch == NO_BLOCK || block->next == loop->header || block->taken == loop->header)
            loop->latch = node;
        loop->has_repeats |= block->has_repeats;
        loop->is_closed &= block->end <= END_JUMP;
    }
}

void graph_find_loops(FlowGraph *graph) {
    const int32_t blocks = (int32_t)graph->blocks->len;
    g_autofree Node *nodes = g_new(Node, blocks + 1);
    g_autoptr(GArray) orphans = ARRAY_OF(int32_t);
    g_autoptr(GArray) path = ARRAY_OF(int32_t);
    g_autoptr(GArray) open = ARRAY_OF(int32_t);
    Nesting nesting = {graph, nodes, blocks, orphans, path, open, 0};
    for (int32_t i = 0; i <= blocks; i++) {
        nodes[i] = (Node){.loop = NO_LOOP};
        if (i < blocks && graph_block(graph, i)->is_orphan) g_array_append_val(orphans, i);
    }
    /* Each round searches the loops that the one before found. */
    for (int32_t first = NO_LOOP, depth = 0;
         first < (int32_t)graph->loops->len && depth < MAX_LOOP_DEPTH; depth++) {
        const int32_t end = (int32_t)graph->loops->len;
        for (int32_t i = 0; i <= blocks; i++) nodes[i].order = UNSEEN;
        for (int32_t i = 0; i < blocks; i++)
            if (nodes[i].loop >= first && nodes[i].order == UNSEEN) search_from(&nesting, i);
        choose_headers(&nesting, end);
        first = end;
    }
    for (int32_t i = 0; i < blocks; i++) graph_block(graph, i)->loop = nodes[i].loop;
}
