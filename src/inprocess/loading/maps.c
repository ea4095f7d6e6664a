#include "inprocess/loading/maps.h"

#include "inprocess/sampler/runtime.h"

#include <fcntl.h>

enum { MAX_TEXT_BYTES = 2 << 20, LONGEST_LINE_BYTES = 20 << 10 /* with every byte escaped */ };

/* The lines of executable mappings are kept, and what has been read follows them. */
typedef struct {
    char *text;
    uint32_t kept, size;
    uint64_t end; /* of the addresses that are wanted, and at last of those that are covered */
    bool is_done;
} Listing;

static uint64_t take_hexadecimal(const char **text) {
    uint64_t number = 0;
    for (; (**text >= '0' && **text <= '9') || (**text >= 'a' && **text <= 'f'); ++*text)
        number = number * 16 + (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    return number;
}

static void keep(Listing *listing, uint32_t from, uint32_t to) {
    volatile char *text = listing->text; /* or the compiler would call memmove */
    for (uint32_t i = from; i < to; i++) text[listing->kept++] = text[i];
}

/* A line is "START-END rwxp ...". */
static void take_line(Listing *listing, uint32_t from, uint32_t to) {
    const char *field = listing->text + from;
    const uint64_t start = take_hexadecimal(&field);
    field++;
    take_hexadecimal(&field);
    if (start >= listing->end || listing->kept > MAX_TEXT_BYTES - 2 * LONGEST_LINE_BYTES) {
        listing->end = start;
        listing->is_done = true;
    } else if (field + 3 < listing->text + to && field[3] == 'x') {
        keep(listing, from, to);
    }
}

static void take_lines(Listing *listing) {
    uint32_t from = listing->kept;
    for (uint32_t i = from; i < listing->size && !listing->is_done; i++) {
        if (listing->text[i] != '\n') continue;
        take_line(listing, from, i + 1);
        from = i + 1;
    }
    /* A read may end within a line. */
    const uint32_t whole = listing->kept;
    if (!listing->is_done) keep(listing, from, listing->size);
    listing->size = listing->kept;
    listing->kept = whole;
}

static bool read_listing(Listing *listing) {
    const long fd =
        KERNEL_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    long got = fd;
    while (got >= 0 && !listing->is_done &&
           (got = KERNEL_CALL(SYS_read, fd, listing->text + listing->size, CPU_PAGE)) > 0) {
        listing->size += (uint32_t)got;
        take_lines(listing);
        if (listing->size > MAX_TEXT_BYTES - CPU_PAGE) got = -E2BIG;
    }
    KERNEL_CALL(SYS_close, fd);
    return got >= 0;
}

static bool send(const MapsMessage *head, const char *text) {
    const uint64_t mask = block_signals();
    MapsMessage *message = ring_reserve(&runtime.channel->ring, sizeof *message + head->size, NULL);
    if (message) {
        *message = *head;
        kernel_copy(message->text, text, head->size);
        ring_commit(message, MESSAGE_MAPS);
    }
    restore_signals(mask);
    return message != NULL;
}

bool maps_send_below(uint64_t end) {
    const uint32_t counter_count = runtime.channel->operations.counter_count;
    Listing listing = {.text = map_private(MAX_TEXT_BYTES), .end = end};
    const bool is_sent =
        listing.text && read_listing(&listing) &&
        send(&(MapsMessage){0, listing.end, listing.kept, counter_count}, listing.text);
    unmap(listing.text, MAX_TEXT_BYTES);
    return is_sent;
}

bool maps_send(void) {
    return maps_send_below(UINT64_MAX);
}

bool maps_send_unmapped(uint64_t start, uint64_t end) {
    return send(&(MapsMessage){start, end, 0, runtime.channel->operations.counter_count}, NULL);
}
