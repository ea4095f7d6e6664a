/* Blocks, loops and induction variables of hand-written shapes. */
#include "assembled.h"
#include "code/counting/copy.h"
#include "code/counting/induction.h"
#include "unit.h"

#define GRAPH(text) graph_of_function(ASSEMBLED(text))

/* A character for each block: its innermost loop, as a letter that is a capital for the header; or
   a dot. Loops are lettered in the order of their first blocks. */
static void assert_shape(const FlowGraph *graph, const char *expected) {
    g_autoptr(GString) shape = g_string_new("");
    g_autofree char *letters = g_malloc0(graph->loops->len + 1);
    char next = 'a';
    for (int32_t i = 0; i < (int32_t)graph->blocks->len; i++) {
        const int32_t loop = graph_block(graph, i)->loop;
        if (loop != NO_LOOP && !letters[loop]) letters[loop] = next++;
        g_string_append_c(shape, loop == NO_LOOP ? '.'
                                 : graph_loop(graph, loop)->header == i
                                     ? g_ascii_toupper(letters[loop])
                                     : letters[loop]);
    }
    assert_string_equal(shape->str, expected);
}

static const Loop *loop_around(const FlowGraph *graph, int32_t block) {
    return graph_loop(graph, graph_block(graph, block)->loop);
}

TEST(blocks_end_where_control_can_leave_or_come_in) {
    g_autoptr(FlowGraph) graph =
        GRAPH("addsd %xmm1, %xmm0; jz 1f; nop; 1: call *%rax; nop; syscall;"
              "jnz 2f; jmp .+0x1000; 2: jc 3f; ret; 3: nop; ud2");
    const BlockEnd ends[] = {END_BRANCH, END_NONE,   END_CALL,   END_NONE, END_SYSCALL, END_BRANCH,
                             END_JUMP,   END_BRANCH, END_RETURN, END_NONE, END_UNSAFE};
    assert_shape(graph, "...........");
    for (int32_t i = 0; i < (int32_t)G_N_ELEMENTS(ends); i++) {
        const Block *block = graph_block(graph, i);
        assert_int_equal(block->end, ends[i]);
        assert_int_equal(block->has_arithmetic, i == 0);
        assert_int_equal(graph_block_at(graph, block->range.end - 1), i);
    }
    assert_true(graph_block(graph, 0)->next == 1 && graph_block(graph, 0)->taken == 2);
    assert_true(graph_block(graph, 6)->next == NO_BLOCK &&
                graph_block(graph, 6)->taken == NO_BLOCK);
    assert_int_equal(graph_block_at(graph, ASSEMBLED_AT - 1), NO_BLOCK);
    assert_int_equal(graph_block_at(graph, graph->code.range.end), NO_BLOCK);
}

TEST(what_could_tell_a_copy_from_the_original_is_unsafe) {
    const Code unsafe[] = {ASSEMBLED("mov %gs:0, %rax"), ASSEMBLED("wrgsbase %rax"),
                           ASSEMBLED("mov %ax, %gs"), ASSEMBLED("popfq"), ASSEMBLED("xbegin ."),
                           ASSEMBLED("int $0x80"), ASSEMBLED("lretq"), ASSEMBLED("ljmp *(%rax)"),
                           ASSEMBLED("ret $8"), ASSEMBLED(".byte 0x66, 0xc3"),
                           ASSEMBLED("mov 0(%eip), %eax"), ASSEMBLED(".byte 6"),
                           /* mov %cr0, %rbp, whose operand looks as if it were relative to rip */
                           ASSEMBLED(".byte 0x0f, 0x20, 0x05")};
    for (size_t i = 0; i < G_N_ELEMENTS(unsafe); i++)
        assert_int_equal(instruction_flow(&unsafe[i], ASSEMBLED_AT).end, END_UNSAFE);
    const Code thread_local_call = ASSEMBLED(".byte 0x66, 0x66, 0x48; call .");
    assert_int_equal(instruction_flow(&thread_local_call, ASSEMBLED_AT).end, END_CALL);
}

TEST(loops_nest) {
    g_autoptr(FlowGraph) graph = GRAPH("nop; 1: nop; 2: nop; 3: dec %eax; jnz 3b; dec %ecx; jnz 2b;"
                                       "4: call *%rbx; jnz 4b; dec %edx; jnz 1b; ret");
    assert_shape(graph, ".ABCbDda.");
    const uint32_t depths[] = {0, 1, 2, 3, 2, 2};
    for (int32_t i = 1; i < (int32_t)G_N_ELEMENTS(depths); i++) {
        assert_int_equal(loop_around(graph, i)->depth, depths[i]);
        assert_true(graph_loop_has(graph, graph_block(graph, 1)->loop, i));
    }
    assert_true(loop_around(graph, 1)->latch == 7 && loop_around(graph, 2)->latch == 4);
    assert_true(loop_around(graph, 2)->has_inner_loops && !loop_around(graph, 3)->has_inner_loops);
    assert_true(loop_around(graph, 2)->is_closed && !loop_around(graph, 5)->is_closed);
    assert_false(loop_around(graph, 1)->is_closed);
    assert_int_equal(loop_around(graph, 5)->parent, graph_block(graph, 1)->loop);
    assert_false(graph_loop_has(graph, graph_block(graph, 2)->loop, 5));
    assert_false(graph_loop_has(graph, graph_block(graph, 1)->loop, NO_BLOCK));
}

TEST(a_loop_that_tests_at_its_foot_is_headed_there) {
    g_autoptr(FlowGraph) graph = GRAPH("jmp 4f; 1: jmp 3f; 2: nop; 3: jl 2b; nop; 4: jl 1b; ret");
    assert_shape(graph, ".abBaA.");
    assert_int_equal(loop_around(graph, 5)->latch, 4);
}

TEST(ways_back_to_one_header_make_one_loop) {
    g_autoptr(FlowGraph) graph = GRAPH("1: dec %eax; jz 1b; dec %ecx; jnz 1b; ret");
    assert_shape(graph, "Aa.");
    assert_int_equal(loop_around(graph, 0)->latch, 1);
}

TEST(a_loop_may_have_two_entries) {
    g_autoptr(FlowGraph) graph = GRAPH("jz 2f; 1: nop; 2: dec %eax; jnz 1b; ret");
    assert_shape(graph, ".Aa.");
}

TEST(the_cases_of_a_switch_are_in_its_loop) {
    g_autoptr(FlowGraph) graph = GRAPH("nop; 1: jz 2f; jmp *(%rax); .nops 5; inc %ecx; jmp 1b;"
                                       "3: dec %edx; jnz 3b; jmp 1b; int3; hlt; 2: ret");
    assert_shape(graph, ".AaaBa..");
    assert_true(graph_block(graph, 3)->is_orphan && !graph_block(graph, 5)->is_orphan);
    assert_int_equal(graph_block(graph, 3)->range.start, graph_block(graph, 2)->range.end + 5);
    assert_true(loop_around(graph, 4)->is_closed && !loop_around(graph, 1)->is_closed);
}

TEST(data_after_a_call_that_never_returns_hides_no_code) {
    /* The data reads as the start of a movabs, which would swallow the loop. */
    g_autoptr(FlowGraph) graph = GRAPH(
        "jz 1f; call .+0x1000; .byte 0x48, 0xb8; 1: addsd %xmm1, %xmm0; dec %eax; jnz 1b; ret");
    assert_shape(graph, "...A.");
    const Block *body = graph_block(graph, 3);
    for (uint64_t at = body->range.start; at < body->range.end; at++)
        assert_int_equal(graph_block_at(graph, at), 3);
    g_autoptr(FlowGraph) unreadable = GRAPH("call .+0x1000; .byte 6, 0x48");
    assert_shape(unreadable, "...");
    assert_true(graph_block(unreadable, 1)->is_unknown && graph_block(unreadable, 2)->is_unknown);
}

TEST(a_jump_may_skip_a_prefix) {
    g_autoptr(FlowGraph) graph = GRAPH("jz 1f; .byte 0xf0; 1: incl (%rax); nop; ret");
    assert_shape(graph, "....");
    assert_true(graph_block(graph, 1)->next == 3 && graph_block(graph, 2)->next == 3);
}

TEST(a_search_from_seeds_stops_at_the_ends) {
    const Code code = ASSEMBLED("nop; nop; nop; nop; ret; nop; ret");
    g_autoptr(GHashTable) ends = number_table_new(NULL);
    g_hash_table_add(ends, KEY(ASSEMBLED_AT + 1));
    g_hash_table_add(ends, KEY(ASSEMBLED_AT + 3));
    g_autoptr(FlowGraph) graph = graph_from_seeds(code, (uint64_t[]){ASSEMBLED_AT + 1, 0}, 2, ends);
    assert_shape(graph, ".");
    const Block *block = graph_block(graph, 0);
    assert_true(block->range.start == ASSEMBLED_AT + 1 && block->range.end == ASSEMBLED_AT + 3);
    assert_true(block->is_seed && block->next == NO_BLOCK);
}

TEST(nesting_stops_at_a_depth) {
    enum { LEVELS = MAX_LOOP_DEPTH + 2, JNZ_BYTES = 6 };
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (unsigned i = 0; i < LEVELS; i++) g_byte_array_append(bytes, (uint8_t[]){0x90}, 1);
    for (int32_t i = LEVELS; i-- > 0;) {
        const int32_t back = i - (int32_t)(bytes->len + JNZ_BYTES);
        g_byte_array_append(bytes, (uint8_t[]){0x0f, 0x85}, 2);
        g_byte_array_append(bytes, (const uint8_t *)&back, sizeof back);
    }
    g_autoptr(FlowGraph) graph = graph_of_function((Code){{0, bytes->len}, bytes->data});
    assert_int_equal(graph->loops->len, MAX_LOOP_DEPTH);
    assert_int_equal(loop_around(graph, LEVELS - 1)->depth, MAX_LOOP_DEPTH);
}

TEST(the_usual_path_takes_a_block_that_mostly_runs) {
    g_autoptr(FlowGraph) graph = GRAPH("1: jz 2f; nop; 2: jnz 1b; ret");
    assert_int_equal(graph_usual_successor(graph, (uint64_t[]){100, 60, 100, 1}, 0, 0), 1);
    assert_int_equal(graph_usual_successor(graph, (uint64_t[]){100, 40, 100, 1}, 0, 0), 2);
    assert_int_equal(graph_usual_successor(graph, (uint64_t[]){1, 1, 1, 1}, 0, 2), 0);
}

static Induction induction_of(Code code) {
    g_autoptr(FlowGraph) graph = graph_of_function(code);
    assert_true(graph->loops->len > 0);
    return find_induction(graph, 0);
}

#define INDUCTION(body) induction_of(ASSEMBLED("1:" body "; jnz 1b; ret"))

static bool is_register(Induction found, unsigned number, unsigned bits, int64_t step) {
    return !found.is_in_memory && found.base == number && found.bits == bits && found.step == step;
}

static bool is_slot(Induction found, unsigned base, int32_t offset, int64_t step) {
    return found.is_in_memory && found.base == base && found.offset == offset && found.step == step;
}

TEST(an_induction_register_moves_by_a_constant) {
    assert_true(is_register(INDUCTION("inc %rax"), RAX, 64, 1));
    assert_true(is_register(INDUCTION("dec %r9d"), R9, 32, -1));
    assert_true(is_register(INDUCTION("sub $-128, %rsi"), RSI, 64, 128));
    assert_true(is_register(INDUCTION("add $0xfffffff0, %ecx"), RCX, 32, -16));
    assert_true(is_register(INDUCTION("lea -24(%rdx), %rdx"), RDX, 64, -24));
    assert_true(is_register(INDUCTION("inc %eax; add $8, %rdi"), RDI, 64, 8));
    assert_true(is_register(INDUCTION("jc 2f; inc %rax; 2: inc %ebx"), RBX, 32, 1));
    assert_true(is_register(INDUCTION("inc %rax; call *%r12; inc %ebx"), RBX, 32, 1));
    assert_int_equal(INDUCTION("nop; inc %rax").address, ASSEMBLED_AT + 1);
}

TEST(what_is_no_induction) {
    assert_int_equal(INDUCTION("add %rcx, %rax").step, 0);
    assert_int_equal(INDUCTION("inc %rax; inc %rax").step, 0);
    assert_int_equal(INDUCTION("inc %rax; mov %cl, %ah").step, 0);
    assert_int_equal(INDUCTION("inc %rax; cmovc %rcx, %rax").step, 0);
    assert_int_equal(INDUCTION("inc %rdx; mul %rcx").step, 0);
    assert_int_equal(INDUCTION("inc %rsi; lodsb").step, 0);
    assert_int_equal(INDUCTION("inc %rdi; rep stosb").step, 0);
    assert_int_equal(INDUCTION("inc %rsi; cmpsb").step, 0);
    assert_int_equal(INDUCTION("inc %rdi; scasb").step, 0);
    assert_int_equal(INDUCTION("inc %ax").step, 0);
    assert_int_equal(INDUCTION("lea 8(%rcx), %rax").step, 0);
    assert_int_equal(INDUCTION("lea 8(%rax,%rcx), %rax").step, 0);
    assert_int_equal(INDUCTION("sub $8, %rsp").step, 0);
    assert_int_equal(INDUCTION("incq (%rax)").step, 0);
    assert_int_equal(INDUCTION("nop; 2: inc %rax; jc 2b").step, 0); /* the inner loop's */
    assert_int_equal(INDUCTION("incl 8(%rbp); mov (%rbp), %rbp").step, 0);
}

TEST(unoptimised_code_keeps_its_induction_on_the_stack) {
    assert_true(is_slot(INDUCTION("addl $1, -20(%rbp)"), RBP, -20, 1));
    assert_true(is_slot(INDUCTION("mov 8(%rsp), %eax; add $2, %eax; mov %eax, 8(%rsp); call *%rbx"),
                        RSP, 8, 2));
    assert_int_equal(INDUCTION("mov 8(%rsp), %eax; add $2, %eax; mov %eax, 12(%rsp)").step, 0);
}

TEST(steps_are_counted_across_zero) {
    assert_int_equal(induction_steps(&(Induction){.step = 2, .bits = 32}, 4 - UINT64_C(0xfffffffa)),
                     5);
    assert_int_equal(induction_steps(&(Induction){.step = -8, .bits = 64}, (uint64_t)-24), 3);
    assert_int_equal(induction_steps(&(Induction){.step = -1, .bits = 64}, UINT64_C(1) << 63), 0);
}

enum { VIEW = 0x100040 };

TEST(a_tight_loop_keeps_its_bytes_and_its_alignment) {
    g_autoptr(FlowGraph) graph = GRAPH(
        "xor %eax, %eax; 1: addsd (%rdi,%rax), %xmm0; add $8, %rax; cmp %rax, %rsi; jnz 1b; ret");
    g_auto(Copy) copy = copy_new();
    assert_true(
        copy_graph(graph, &(CopyPlace){.view = VIEW, .offset = 16, .first_counter = 1}, &copy));
    const Range loop = graph_block(graph, 1)->range;
    unsigned found = 0;
    for (unsigned i = 0; i < copy.points->len; i++) {
        const CopyPoint *point = AT(copy.points, CopyPoint, i);
        if (point->origin != loop.start || !(point->flags & POINT_IS_ENTRY)) continue;
        assert_int_equal(point->offset % 64, loop.start % 64);
        assert_memory_equal(copy.bytes->data + point->offset - 16,
                            graph->code.bytes + (loop.start - ASSEMBLED_AT), loop.end - loop.start);
        found++;
    }
    assert_int_equal(found, 1);
}

TEST(code_whose_data_is_out_of_reach_is_not_copied) {
    g_autoptr(FlowGraph) graph = GRAPH("addsd 0(%rip), %xmm0; ret");
    g_auto(Copy) near = copy_new();
    g_auto(Copy) far = copy_new();
    assert_true(copy_graph(graph, &(CopyPlace){.view = 0x7fff0000, .first_counter = 1}, &near));
    assert_false(copy_graph(graph, &(CopyPlace){.view = 0x80010000, .first_counter = 1}, &far));
}

RUN_TESTS(CASE(blocks_end_where_control_can_leave_or_come_in),
          CASE(what_could_tell_a_copy_from_the_original_is_unsafe), CASE(loops_nest),
          CASE(a_loop_that_tests_at_its_foot_is_headed_there),
          CASE(ways_back_to_one_header_make_one_loop), CASE(a_loop_may_have_two_entries),
          CASE(the_cases_of_a_switch_are_in_its_loop),
          CASE(data_after_a_call_that_never_returns_hides_no_code), CASE(a_jump_may_skip_a_prefix),
          CASE(a_search_from_seeds_stops_at_the_ends), CASE(nesting_stops_at_a_depth),
          CASE(the_usual_path_takes_a_block_that_mostly_runs),
          CASE(an_induction_register_moves_by_a_constant), CASE(what_is_no_induction),
          CASE(unoptimised_code_keeps_its_induction_on_the_stack),
          CASE(steps_are_counted_across_zero), CASE(a_tight_loop_keeps_its_bytes_and_its_alignment),
          CASE(code_whose_data_is_out_of_reach_is_not_copied))
