#include "code/counting/accesses.h"

#include <stdlib.h>

enum {
    LEAST_ADDRESSES = 4,
    /* Among random points, one gap in a thousand is this many times the median. */
    WIDEST_GAP = 10,
    CACHE_LINE_BYTES = 64,
};

static uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

static bool are_one_stream(const Access *a, const Access *b) {
    return a->stride == b->stride && distance(a->address, b->address) < (uint64_t)llabs(a->stride);
}

/* A load and a store of one element cover it once. */
static uint64_t bytes_covered(const GArray *accesses, const Access *own) {
    uint64_t covered = 0;
    for (unsigned i = 0; i < accesses->len; i++) {
        const Access *other = AT(accesses, Access, i);
        bool is_new = are_one_stream(own, other);
        for (unsigned j = 0; is_new && j < i; j++)
            is_new = AT(accesses, Access, j)->address != other->address;
        covered += is_new ? other->bytes : 0;
    }
    return covered;
}

void accesses_group(GArray *accesses) {
    for (unsigned i = 0; i < accesses->len; i++) {
        Access *own = AT(accesses, Access, i);
        if (own->kind != ACCESS_STRIDED) continue;
        for (unsigned j = 0; j < i && !own->repeats_stream; j++) {
            const Access *earlier = AT(accesses, Access, j);
            own->repeats_stream = are_one_stream(own, earlier);
            if (own->repeats_stream) own->kind = earlier->kind;
        }
        if (!own->repeats_stream &&
            bytes_covered(accesses, own) >= (uint64_t)llabs(own->stride) / 4 * 3)
            own->kind = ACCESS_UNIT_STRIDE;
    }
}

/* The points may lie in several arrays far apart. So each stretch of points with ordinary gaps is
   one array, which goes on for about a gap at either end. */
static void add_covered_ranges(GArray *addresses, GArray *ranges) {
    sort_by_address(addresses);
    const uint64_t *points = AT(addresses, uint64_t, 0);
    g_autoptr(GArray) gaps = ARRAY_OF(uint64_t);
    for (unsigned i = 1; i < addresses->len; i++)
        if (points[i] != points[i - 1])
            g_array_append_vals(gaps, &(uint64_t){points[i] - points[i - 1]}, 1);
    sort_by_address(gaps);
    const uint64_t usual = gaps->len ? *AT(gaps, uint64_t, (gaps->len - 1) / 2) : 0;
    const uint64_t margin = MAX(usual, CACHE_LINE_BYTES / 2);
    for (unsigned first = 0, last = 0; first < addresses->len; first = ++last) {
        while (last + 1 < addresses->len && (points[last + 1] - points[last]) / WIDEST_GAP <= usual)
            last++;
        const Range range = {points[first] - MIN(points[first], margin), points[last] + margin};
        g_array_append_val(ranges, range);
    }
}

uint64_t estimate_footprint(const GPtrArray *streams) {
    g_autoptr(GArray) ranges = ARRAY_OF(Range);
    for (unsigned i = 0; i < streams->len; i++)
        if (((GArray *)streams->pdata[i])->len >= LEAST_ADDRESSES)
            add_covered_ranges(streams->pdata[i], ranges);
    sort_by_address(ranges);
    uint64_t bytes = 0;
    uint64_t reached = 0;
    for (unsigned i = 0; i < ranges->len; i++) {
        const Range range = *AT(ranges, Range, i);
        if (range.end > reached) bytes += range.end - MAX(range.start, reached);
        reached = MAX(reached, range.end);
    }
    return bytes;
}
