/* Searches forward from an address for a return. Any path will do, since all of them must undo the
   same frame; paths with fewer calls go first, since a call may never return. */
#include "abi/calling.h"
#include "code/isa/frame_state.h"

enum { MAX_INSTRUCTIONS = 200000, MAX_PATHS = 20000 };

typedef struct {
    uint64_t address;
    FrameState state;
    Value sp_at_call; /* at the last call on the path */
} Path;

typedef struct {
    const Code *code;
    Range function;
    GQueue paths;
    GHashTable *seen;    /* addresses */
    GArray *loaded_from; /* a Value for each symbol */
} Search;

static bool is_register(uint32_t origin) {
    return origin >= ORIGIN_REGISTER && origin < ORIGIN_SYMBOL;
}

static Value loaded_from(const Search *search, uint32_t origin) {
    return origin < ORIGIN_SYMBOL ? (Value){0}
                                  : *AT(search->loaded_from, Value, origin - ORIGIN_SYMBOL);
}

/* Where the word at `address` is, at the start. */
static Place word_place(Value address, Value cfa) {
    if (address.origin == cfa.origin)
        return place_memory(BASE_CFA, (int32_t)((int64_t)address.offset - cfa.offset));
    if (is_register(address.origin))
        return place_memory(address.origin - ORIGIN_REGISTER, address.offset);
    return (Place){0};
}

static Place value_place(const Search *search, Value value, Value cfa) {
    if (is_register(value.origin)) return place_value(value.origin - ORIGIN_REGISTER, value.offset);
    return value.offset == 0 ? word_place(loaded_from(search, value.origin), cfa) : (Place){0};
}

static Rule rule_at_return(const Search *search, const Path *path) {
    const Value sp = path->state.registers[RSP];
    /* Returning at the depth of a call means that the call never returned, and that this is the
       return of whichever function follows. */
    if (sp.offset > INT32_MAX + CPU_RETURN_SLOT || value_equal(sp, path->sp_at_call) ||
        (sp.origin == ORIGIN_SP && sp.offset < 0))
        return (Rule){0};
    const Value cfa = {sp.origin, sp.offset - CPU_RETURN_SLOT};
    const Value saved_at = loaded_from(search, cfa.origin);
    Rule rule = {.kind = RULE_CALL};
    if (is_register(cfa.origin)) {
        rule.cfa = place_value(cfa.origin - ORIGIN_REGISTER, cfa.offset);
    } else if (is_register(saved_at.origin)) {
        rule.cfa = place_memory(saved_at.origin - ORIGIN_REGISTER, saved_at.offset);
        rule.cfa_addend = cfa.offset;
    } else {
        return (Rule){0};
    }
    const Value pushed = frame_state_peek(&path->state, sp);
    rule.return_address =
        pushed.origin == ORIGIN_UNKNOWN ? word_place(sp, cfa) : value_place(search, pushed, cfa);
    for (unsigned i = 0; i < CPU_PRESERVED; i++)
        rule.preserved[i] =
            value_place(search, path->state.registers[cpu_preserved_register(i)], cfa);
    return rule;
}

static void fork_at_branch(Search *search, Path *path, const Instruction *branch) {
    if (search->paths.length < MAX_PATHS &&
        !g_hash_table_contains(search->seen, KEY(branch->target.address))) {
        Path *taken = copy_of(path, sizeof *path);
        taken->address = branch->target.address;
        frame_state_branch(&taken->state, branch, true);
        g_queue_push_head(&search->paths, taken);
    }
    frame_state_branch(&path->state, branch, false);
}

static void execute(Search *search, Path *path, const Instruction *instruction) {
    const Value source =
        frame_state_execute(&path->state, instruction, ORIGIN_SYMBOL + search->loaded_from->len);
    g_array_append_val(search->loaded_from, source);
}

/* Outside the function we cannot tell whether the code after a call is still the same one's. */
static bool may_go_on(const Search *search, uint64_t after_call) {
    return range_has(search->function, after_call - 1) &&
           skip_padding(search->code, after_call, search->function.end) < search->function.end;
}

/* Runs `path` to its return, or to its next call, where it rejoins the queue. */
static Rule run_path(Search *search, Path *path) {
    Instruction instruction;
    while (g_hash_table_size(search->seen) < MAX_INSTRUCTIONS &&
           g_hash_table_add(search->seen, KEY(path->address)) &&
           decode(search->code, path->address, &instruction)) {
        path->address = instruction.next;
        switch (instruction.flow) {
        case FLOW_RETURN:
            return rule_at_return(search, path);
        case FLOW_STOP:
            return (Rule){0};
        case FLOW_JUMP:
            path->address = instruction.target.address;
            break;
        case FLOW_BRANCH:
            fork_at_branch(search, path, &instruction);
            break;
        case FLOW_NEXT:
            execute(search, path, &instruction);
            break;
        case FLOW_CALL:
            path->sp_at_call = path->state.registers[RSP];
            execute(search, path, &instruction);
            if (may_go_on(search, path->address))
                g_queue_push_tail(&search->paths, copy_of(path, sizeof *path));
            return (Rule){0};
        }
    }
    return (Rule){0};
}

Rule analyse_to_return(const Code *code, Range function, Site site) {
    g_autoptr(GHashTable) seen = number_table_new(NULL);
    g_autoptr(GArray) sources = ARRAY_OF(Value);
    Search search = {code, function, G_QUEUE_INIT, seen, sources};
    const bool interrupted = site & SITE_INTERRUPTED;
    if (!interrupted && !may_go_on(&search, site)) return (Rule){0};

    Path first = {site_pc(site), frame_state_start(interrupted),
                  interrupted ? (Value){0} : value_at_start(RSP)};
    first.state.names_loads = true;
    Rule rule = run_path(&search, &first);
    for (Path *path = NULL; (path = g_queue_pop_head(&search.paths)); g_free(path))
        if (rule.kind == RULE_NONE) rule = run_path(&search, path);
    return rule;
}
