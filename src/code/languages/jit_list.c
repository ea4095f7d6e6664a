#include "code/languages/jit_list.h"

#include <string.h>

enum { MAX_OBJECT_BYTES = 64 << 20, MAX_KEPT_BYTES = 1 << 30, MOST_NEW_ENTRIES = 1 << 18 };

typedef struct {
    uint32_t version, action;
    uint64_t relevant_entry, first_entry;
} Descriptor;

typedef struct {
    uint64_t address;
    Descriptor last;
} KnownDescriptor;

typedef struct {
    uint64_t next, previous, object, size;
} Entry;

typedef struct {
    Range range;
    JitObject *object;
} Piece;

struct JitList {
    ReadMemory *read;
    void *context;
    GArray *descriptors; /* KnownDescriptors */
    GHashTable *seen;    /* the address of an entry -> that of its object */
    GPtrArray *objects;
    GArray *pieces; /* sorted and disjoint */
    uint64_t copied_bytes;
};

static void object_free(void *object) {
    g_bytes_unref(((JitObject *)object)->contents);
    g_free(object);
}

JitList *jit_list_new(ReadMemory *read, void *context) {
    JitList *list = g_new(JitList, 1);
    *list = (JitList){read,
                      context,
                      ARRAY_OF(KnownDescriptor),
                      number_table_new(NULL),
                      g_ptr_array_new_with_free_func(object_free),
                      ARRAY_OF(Piece),
                      0};
    return list;
}

void jit_list_free(JitList *list) {
    g_array_unref(list->descriptors);
    g_hash_table_unref(list->seen);
    g_ptr_array_unref(list->objects);
    g_array_unref(list->pieces);
    g_free(list);
}

void jit_list_add_descriptor(JitList *list, uint64_t address) {
    g_array_append_vals(list->descriptors, &(KnownDescriptor){.address = address}, 1);
}

/* Any code that lay there before has been freed. */
static void add_piece(JitList *list, Piece piece) {
    const unsigned end = count_up_to(list->pieces, piece.range.end - 1);
    unsigned first = end;
    while (first && AT(list->pieces, Piece, first - 1)->range.end > piece.range.start) first--;
    if (first < end) g_array_remove_range(list->pieces, first, end - first);
    g_array_insert_val(list->pieces, first, piece);
}

static void add_object(JitList *list, const Entry *entry) {
    if (entry->size > MAX_OBJECT_BYTES || list->copied_bytes > MAX_KEPT_BYTES) return;
    g_autofree uint8_t *bytes = g_malloc(entry->size);
    if (!bytes || !list->read(list->context, entry->object, bytes, entry->size)) return;
    list->copied_bytes += entry->size;
    JitObject *object = g_new0(JitObject, 1);
    object->contents = g_bytes_new_take(g_steal_pointer(&bytes), entry->size);
    g_ptr_array_add(list->objects, object);
    g_autoptr(GArray) code = jit_object_code(object->contents);
    for (unsigned i = 0; i < code->len; i++) add_piece(list, (Piece){*AT(code, Range, i), object});
}

/* An entry is filled in before it becomes the head, so the list can be read while it grows. */
static void read_new_entries(JitList *list, uint64_t address) {
    g_autoptr(GArray) entries = ARRAY_OF(Entry);
    Entry entry;
    while (address && entries->len < MOST_NEW_ENTRIES &&
           list->read(list->context, address, &entry, sizeof entry) && entry.object &&
           g_hash_table_lookup(list->seen, KEY(address)) != KEY(entry.object)) {
        g_hash_table_insert(list->seen, KEY(address), KEY(entry.object));
        g_array_append_val(entries, entry);
        address = entry.next;
    }
    for (unsigned i = entries->len; i-- > 0;) add_object(list, AT(entries, Entry, i));
}

void jit_list_update(JitList *list) {
    for (unsigned i = 0; i < list->descriptors->len; i++) {
        KnownDescriptor *known = AT(list->descriptors, KnownDescriptor, i);
        Descriptor now;
        if (!list->read(list->context, known->address, &now, sizeof now) || now.version != 1 ||
            memcmp(&now, &known->last, sizeof now) == 0)
            continue;
        known->last = now;
        read_new_entries(list, now.first_entry);
    }
}

JitObject *jit_list_find(const JitList *list, uint64_t address) {
    const unsigned count = count_up_to(list->pieces, address);
    const Piece *piece = count ? AT(list->pieces, Piece, count - 1) : NULL;
    return piece && range_has(piece->range, address) ? piece->object : NULL;
}
