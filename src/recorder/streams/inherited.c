#include "recorder/streams/inherited.h"

#include "abi/scripts.h"

#include <string.h>

static Site site_at(const GArray *sites, unsigned depth) {
    return *AT(sites, Site, sites->len - 1 - depth);
}

static bool is_start_up(AddressSpace *space, Site site) {
    if (!site_is_address(site)) return false;
    const CodePoint point = address_space_locate(space, site);
    return point.info && (point.is_runtime || strstr(point.module->path, "/libc.so."));
}

void inherited_set(Inherited *inherited, AddressSpace *space, const GArray *sites) {
    inherited_clear(inherited);
    inherited->sites = g_array_append_vals(ARRAY_OF(Site), sites->data, sites->len);
    inherited->start_up = 1;
    while (inherited->start_up < sites->len &&
           is_start_up(space, site_at(sites, inherited->start_up)))
        inherited->start_up++;
}

void inherited_clear(Inherited *inherited) {
    if (inherited->sites) g_array_unref(inherited->sites);
    *inherited = (Inherited){0};
}

/* An interpreter's loop moves on while the outer frames that it runs stay where they are. */
static bool is_same_frame(const GArray *one, const GArray *other, unsigned depth) {
    return site_at(one, depth) == site_at(other, depth) ||
           (depth + 1 < MIN(one->len, other->len) && site_is_address(site_at(one, depth)) &&
            !site_is_address(site_at(one, depth + 1)) &&
            site_at(one, depth + 1) == site_at(other, depth + 1));
}

/* A stack with another root is another thread's or a coroutine's. One that lacks an interpreter's
   frames may merely have been caught while they changed. */
static bool shows_return(const GArray *kept, const GArray *sites, unsigned shared) {
    if (!shared || shared >= MIN(kept->len, sites->len)) return false;
    if (!site_is_address(site_at(kept, shared))) return !site_is_address(site_at(sites, shared));
    return shared + 1 == kept->len || site_is_address(site_at(kept, shared + 1));
}

bool inherited_has(const Inherited *inherited, Site site) {
    for (unsigned i = 0; inherited->sites && i < inherited->sites->len; i++)
        if (*AT(inherited->sites, Site, i) == site) return true;
    return false;
}

unsigned inherited_count(Inherited *inherited, const GArray *sites) {
    GArray *kept = inherited->sites;
    if (!kept) return 0;
    unsigned count = 0;
    while (count < MIN(kept->len, sites->len) && is_same_frame(kept, sites, count)) count++;
    if (shows_return(kept, sites, count)) g_array_remove_range(kept, 0, kept->len - count);
    return count > inherited->start_up ? count : 0;
}
