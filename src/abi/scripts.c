#include "abi/scripts.h"

enum { MOST_PROBES = 32 };

uint32_t scripts_find(const Scripts *scripts, uint64_t key) {
    for (uint64_t i = key; i != key + MOST_PROBES; i++) {
        const uint64_t slot = scripts->slots[i % SCRIPT_SLOTS];
        if (!slot || (slot ^ key) >> SCRIPT_ID_BITS == 0) return slot % SCRIPT_WORDS;
    }
    return 0;
}

uint32_t scripts_reserve(Scripts *scripts, uint64_t size) {
    const uint64_t words = (sizeof(ScriptEntry) + size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    uint32_t used = scripts->used_words;
    do {
        if (used + words >= SCRIPT_WORDS) {
            scripts->refused++;
            return 0;
        }
    } while (!atomic_compare_exchange_weak(&scripts->used_words, &used, used + (uint32_t)words));
    return used + 1;
}

/* Two threads may each add the same function, which only wastes its room. */
void scripts_publish(Scripts *scripts, uint64_t key, uint32_t id) {
    for (uint64_t i = key; i != key + MOST_PROBES; i++) {
        uint64_t empty = 0;
        if (atomic_compare_exchange_strong(&scripts->slots[i % SCRIPT_SLOTS], &empty,
                                           key - key % SCRIPT_WORDS + id))
            return;
    }
}

/* A runtime with READER_CURRENT_LINE keeps a C string that it never frees, and an int. */
static Site read_current_line(ScriptSource *source) {
    Scripts *scripts = source->scripts;
    const uint64_t file = script_read(source, scripts->setup.file_variable, 8);
    const uint32_t line = (uint32_t)script_read(source, scripts->setup.line_variable, 4);
    const uint64_t key = key_mix(READER_CURRENT_LINE, file);
    uint32_t id = scripts_find(scripts, key);
    if (id || source->failed) return source->failed ? 0 : script_site(id, line);

    uint32_t size = 0;
    while (size < MAX_SCRIPT_NAME_BYTES && script_read(source, file + size, 1)) size++;
    if (source->failed || !(id = scripts_reserve(scripts, size))) return 0;
    ScriptEntry *entry = scripts_entry(scripts, id);
    *entry = (ScriptEntry){.file_size = size, .reader = READER_CURRENT_LINE};
    for (uint32_t i = 0; i < size; i++) entry->bytes[i] = (uint8_t)script_read(source, file + i, 1);
    scripts_publish(scripts, key, id);
    return script_site(id, line);
}

ScriptCount scripts_read_frames(ScriptSource *source, uint64_t thread, ScriptFrame *frames,
                                uint32_t limit) {
    const uint32_t reader = source->scripts->setup.reader;
    if (reader == READER_CPYTHON) return cpython_read_frames(source, thread, frames, limit);
    const Site site = reader == READER_CURRENT_LINE && limit ? read_current_line(source) : 0;
    if (site && frames) frames[0] = (ScriptFrame){site, 0};
    return (ScriptCount){site != 0, false};
}
