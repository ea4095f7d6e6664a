/* What is made of a machine's curves: levels, warnings, roofs and JSON. */
#include "invented_machine.h"
#include "unit.h"

static const InventedCaches caches = {{32 * KIB, 1 * MIB, 16 * MIB}, {1, 4, 10, 100}};

static void expect_only_warning(const MachineFacts *machine, const char *words) {
    g_autoptr(GPtrArray) warnings = machine_warnings(machine);
    assert_int_equal(warnings->len, 1);
    assert_non_null(strstr(warnings->pdata[0], words));
}

TEST(each_level_has_its_own_bandwidth) {
    const MachineFacts machine = invented_machine(&caches);
    assert_int_equal(machine.cache_count, 3);
    for (unsigned i = 0; i <= 3; i++) {
        const MemoryLevel *level = i < 3 ? &machine.caches[i] : &machine.memory;
        const double one = 200e9 / caches.ns[i];
        assert_exact(level->latency_ns, caches.ns[i]);
        assert_exact(best_byte_per_s(&level->bandwidth[ONE_CORE]) / one, 1);
        assert_exact(best_byte_per_s(&level->bandwidth[ALL_CORES]) / one, i < 3 ? 4 : 2);
    }
    g_autoptr(GPtrArray) warnings = machine_warnings(&machine);
    assert_int_equal(warnings->len, 0);
}

TEST(the_report_never_changes_a_measured_size) {
    MachineFacts machine = invented_machine(&caches);
    const MachineFacts before = machine;
    machine.reported[2].bytes = 96 * MIB;
    machine_interpret(&machine);
    expect_only_warning(&machine, "but is reported as 96 MiB. Other programs or virtual machines");
    for (int i = 0; i < MAX_CACHES; i++) machine.reported[i] = (ReportedCache){0};
    machine_interpret(&machine);
    for (int i = 0; i < MAX_CACHES; i++)
        assert_int_equal(machine.caches[i].bytes, before.caches[i].bytes);
}

TEST(a_level_without_a_step_has_no_size) {
    for (unsigned hidden = 1; hidden < 3; hidden++) {
        InventedCaches blurred = caches;
        blurred.ns[hidden] = blurred.ns[hidden + 1];
        const MachineFacts machine = invented_machine(&blurred);
        for (unsigned i = 0; i < 3; i++) assert_int_equal(!machine.caches[i].bytes, i == hidden);
        expect_only_warning(&machine, "no clear step");
    }
}

TEST(a_cache_is_not_taken_for_memory_when_the_curves_end_in_it) {
    MachineFacts machine = invented_machine(&caches);
    while (machine.latency[machine.latency_count - 1].bytes > 8 * MIB) machine.latency_count--;
    machine_interpret(&machine);
    assert_exact(machine.memory.latency_ns, 0);
    assert_exact(best_byte_per_s(&machine.memory.bandwidth[ONE_CORE]), 0);
}

static void expect_roof(Workload work, const char *name, double seconds) {
    const MachineFacts machine = invented_machine(&caches);
    const Roof roof = machine_roof(&machine, work);
    assert_string_equal(roof.name, name);
    assert_exact(roof.seconds, seconds);
}

TEST(a_roof_follows_the_working_set_and_the_threads) {
    const Precision doubles = PRECISION_DOUBLE;
    expect_roof((Workload){doubles, 1, 16 * KIB, 1e9, 200e9, false}, "L1", 1);
    expect_roof((Workload){doubles, 1, 2 * MIB, 1e9, 200e9, false}, "L3", 10);
    expect_roof((Workload){doubles, 4, 2 * MIB, 1e9, 200e9, false}, "L2", 1);
    expect_roof((Workload){doubles, 1, 100 * MIB, 1e9, 200e9, false}, "memory", 100);
    expect_roof((Workload){doubles, 3, 100 * MIB, 1e9, 200e9, false}, "memory", 50);
    expect_roof((Workload){doubles, 2, 100 * MIB, 900e9, 1e9, false}, "compute", 9);
    expect_roof((Workload){doubles, 64, 100 * MIB, 900e9, 1e9, false}, "compute", 5);
    expect_roof((Workload){PRECISION_SINGLE, 1, 0, 900e9, 0, false}, "compute", 9);
}

TEST(json_holds_everything) {
    const MachineFacts machine = invented_machine(&caches);
    json_auto_t *first = machine_to_json(&machine);
    MachineFacts copy;
    assert_true(machine_from_json(first, &copy, NULL));
    json_auto_t *second = machine_to_json(&copy);
    g_autofree char *before = json_dumps(first, JSON_REAL_PRECISION(12));
    g_autofree char *after = json_dumps(second, JSON_REAL_PRECISION(12));
    assert_string_equal(before, after);
}

static json_t *random_child(json_t *parent, GRand *random, const char **key, size_t *index) {
    const size_t count = json_array_size(parent) + json_object_size(parent);
    *index = (size_t)g_rand_int_range(random, 0, (int)count);
    if (json_is_array(parent)) return json_array_get(parent, *index);
    void *member = json_object_iter(parent);
    for (size_t i = 0; i < *index; i++) member = json_object_iter_next(parent, member);
    *key = json_object_iter_key(member);
    return json_object_iter_value(member);
}

static void damage(json_t *parent, GRand *random) {
    static const char *const values[] = {"null", "0", "-1", "1e-3", "7", "1e14", "1e300", "[]"};
    const char *key = NULL;
    size_t index = 0;
    json_t *child = random_child(parent, random, &key, &index);
    while (json_array_size(child) + json_object_size(child) && g_rand_int_range(random, 0, 8)) {
        parent = child;
        child = random_child(parent, random, &key, &index);
    }
    json_t *value =
        json_loads(values[g_rand_int(random) % G_N_ELEMENTS(values)], JSON_DECODE_ANY, NULL);
    if (json_is_array(parent))
        json_array_set_new(parent, index, value);
    else
        json_object_set_new(parent, key, value);
}

TEST(damaged_json_is_refused_or_gives_finite_roofs) {
    enum { TRIALS = 500 };
    const MachineFacts whole = invented_machine(&caches);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        json_auto_t *object = machine_to_json(&whole);
        damage(object, random);
        MachineFacts machine;
        g_autoptr(GError) error = NULL;
        if (machine_from_json(object, &machine, &error)) {
            const Roof roof =
                machine_roof(&machine, (Workload){PRECISION_DOUBLE, 3, 1e7, 1e9, 1e9, false});
            assert_true(isfinite(roof.seconds) && roof.seconds > 0 && roof.headroom >= 1);
        } else {
            assert_non_null(strstr(error->message, "flopwatch"));
            refused++;
        }
    }
    assert_in_range(refused, TRIALS / 4, TRIALS - 50);
}

RUN_TESTS(CASE(each_level_has_its_own_bandwidth), CASE(the_report_never_changes_a_measured_size),
          CASE(a_level_without_a_step_has_no_size),
          CASE(a_cache_is_not_taken_for_memory_when_the_curves_end_in_it),
          CASE(a_roof_follows_the_working_set_and_the_threads), CASE(json_holds_everything),
          CASE(damaged_json_is_refused_or_gives_finite_roofs))
