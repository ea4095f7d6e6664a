#include "abi/calling.h"
#include "abi/channel.h"
#include "base/base.h"

#include "unit.h"

#include <string.h>

static Ring ring;

static bool put(uint32_t value, uint32_t size) {
    uint32_t *payload = ring_reserve(&ring, size, NULL);
    if (!payload) return false;
    *payload = value;
    ring_commit(payload, 1);
    return true;
}

static int64_t take(uint32_t *cursor, bool writers_dead) {
    RingMessage message;
    if (!ring_next(&ring, cursor, writers_dead, &message)) return -1;
    const uint32_t value = *(const uint32_t *)message.payload;
    ring_release(&ring, *cursor);
    return value;
}

static uint32_t start_at(uint32_t position) {
    memset(&ring, 0, sizeof ring);
    ring.head = ring.tail = position;
    return position;
}

TEST(a_full_ring_refuses_and_loses_nothing_across_the_wrap) {
    uint32_t cursor = start_at(UINT32_MAX - 4095);
    uint32_t count = 0;
    while (put(count, 100000)) count++;
    assert_int_equal(count, (RING_BYTES - 4096) / 100008);
    for (uint32_t i = 0; i < count; i++) assert_int_equal(take(&cursor, false), i);
    assert_int_equal(take(&cursor, false), -1);
    assert_int_equal(ring_used(&ring), 0);
}

TEST(an_unfinished_message_waits_unless_its_writer_is_dead) {
    uint32_t cursor = start_at(0);
    ring_reserve(&ring, 16, NULL);
    put(7, 4);
    assert_int_equal(take(&cursor, false), -1);
    assert_int_equal(take(&cursor, true), 7);
}

TEST(a_scribbled_size_is_not_followed) {
    uint32_t cursor = start_at(0);
    put(7, 4);
    memset(ring.bytes, 0xff, 4);
    assert_int_equal(take(&cursor, true), -1);
}

enum { WRITERS = 3, EACH = 20000 };

static void *write_sequence(void *writer) {
    for (uint32_t i = 0; i < EACH;)
        i += put(i * WRITERS + (uint32_t)(uintptr_t)writer, 4 + i % 900);
    return NULL;
}

TEST(each_writer_is_read_in_order_while_the_ring_rewinds) {
    uint32_t cursor = start_at(0);
    GThread *threads[WRITERS];
    uint32_t next[WRITERS] = {0};
    for (size_t i = 0; i < WRITERS; i++)
        threads[i] = g_thread_new("writer", write_sequence, KEY(i));
    for (unsigned read = 0; read < WRITERS * EACH;) {
        const int64_t value = take(&cursor, false);
        if (cursor == ring.tail) ring_rewind(&ring, &cursor);
        if (value < 0) continue;
        assert_int_equal(value / WRITERS, next[value % WRITERS]++);
        read++;
    }
    for (size_t i = 0; i < WRITERS; i++) g_thread_join(threads[i]);
    assert_in_range(ring.head % RING_BYTES, 0, 64 << 10);
}

TEST(a_cached_rule_is_found_only_for_its_site) {
    static RuleCache cache;
    Rule found;
    for (Site site = 1; site < 100000; site++) {
        const Rule rule = rule_for_depth((int32_t)site);
        rule_cache_put(&cache, 1, site, &rule);
        assert_true(rule_cache_find(&cache, 1, site, &found));
    }
    for (Site site = 1; site < 100000; site++)
        if (rule_cache_find(&cache, 1, site, &found)) assert_int_equal(found.cfa.offset, site + 8);
    assert_false(rule_cache_find(&cache, 1, 99999 | SITE_INTERRUPTED, &found));
    rule_cache_put(&cache, 1, 99999, &(Rule){0});
    assert_false(rule_cache_find(&cache, 1, 99999, &found));
}

TEST(unloading_withdraws_the_rules_of_that_code_alone) {
    static RuleCache cache;
    const Site start = 0x7f0000100000;
    const Site end = 0x7f0000200000;
    const Site sites[] = {(start - 1) | SITE_INTERRUPTED, start | SITE_INTERRUPTED, end, end + 1};
    const Rule rule = rule_for_depth(8);
    Rule found;
    for (unsigned i = 0; i < 4; i++) rule_cache_put(&cache, 0, sites[i], &rule);
    rule_cache_forget(&cache, 1, start, end);
    for (unsigned i = 0; i < 4; i++)
        assert_int_equal(rule_cache_find(&cache, 1, sites[i], &found), i == 0 || i == 3);
    /* The recorder may still be reading samples of the old code. */
    rule_cache_put(&cache, 0, end, &rule);
    assert_false(rule_cache_find(&cache, 1, end, &found));
    rule_cache_put(&cache, 1, end, &rule);
    assert_true(rule_cache_find(&cache, 5, end, &found));
    assert_false(rule_cache_find(&cache, 0, end, &found));
    rule_cache_forget(&cache, 6, 0, UINT64_MAX);
    for (unsigned i = 0; i < 4; i++) assert_false(rule_cache_find(&cache, 6, sites[i], &found));
}

RUN_TESTS(CASE(unloading_withdraws_the_rules_of_that_code_alone),
          CASE(a_full_ring_refuses_and_loses_nothing_across_the_wrap),
          CASE(an_unfinished_message_waits_unless_its_writer_is_dead),
          CASE(a_scribbled_size_is_not_followed),
          CASE(each_writer_is_read_in_order_while_the_ring_rewinds),
          CASE(a_cached_rule_is_found_only_for_its_site))
