/* The state of reading one stream, shared by the files that handle its records. */
#pragma once

#include "profile/load_stream.h"
#include "recording/reader.h"

typedef enum {
    STREAM_UNKNOWN = 1,
    STREAM_OF_RUN = 2,
    STREAM_OF_PROCESS = 4,
    STREAM_OF_CODE = 8
} StreamKind;

typedef struct {
    Profile *profile;
    RecordingTotals *totals;
    StreamKind kind;
    bool process_ended;
    double period_s;
    uint64_t time_us;
    /* From the stream's ids to the profile's indices. Id 0 is index 0. */
    GArray *modules, *functions, *locations, *stacks, *waits, *files, *places;
    GArray *threads;
} Loader;

static inline double take_seconds(Record *record) {
    return (double)record_number(record) / 1e6;
}

static inline const char *take_text(Loader *loader, Record *record) {
    return record_text(record, loader->profile->strings);
}

static inline uint32_t look_up(Record *record, const GArray *ids, uint64_t id, uint64_t least) {
    record->malformed |= id < least || id >= ids->len;
    return record->malformed ? 0 : *AT(ids, uint32_t, id);
}

static inline uint32_t take_id(Record *record, const GArray *ids, uint64_t least) {
    return look_up(record, ids, record_number(record), least);
}

static inline void define(GArray *ids, uint32_t index) {
    g_array_append_val(ids, index);
}

/* load_code.c */

void on_file(Loader *loader, Record *record);
void on_file_text(Loader *loader, Record *record);
void on_source_function(Loader *loader, Record *record);
void on_place(Loader *loader, Record *record);
void on_code(Loader *loader, Record *record);
