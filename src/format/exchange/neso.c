#include "format/exchange/exchange.h"

#include "format/exchange/utf8.h"

#include <inttypes.h>

/* A byte that is not UTF-8 is taken for Latin-1, since readers refuse the whole file otherwise. */
static void put_string(FILE *file, const char *text) {
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int length = utf8_length(at);
        if (*at == '"' || *at == '\\')
            fprintf(file, "\\%c", *at);
        else if (*at < ' ' || length == 0)
            fprintf(file, "\\u%04x", *at);
        else
            (void)fwrite(at, 1, (size_t)length, file);
        at += length ? length : 1;
    }
    fputc('"', file);
}

static void put_seconds(FILE *file, int64_t ns) {
    const uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    fprintf(file, ",%s%" PRIu64 ".%09" PRIu64, ns < 0 ? "-" : "", size / 1000000000,
            size % 1000000000);
}

static void put_list(FILE *file, const Span *spans, size_t count, bool of_instants) {
    const char *separator = "\n[";
    for (const Span *span = spans; span < spans + count; span++) {
        if (span->is_instant != of_instants) continue;
        fputs(separator, file);
        separator = ",\n[";
        put_string(file, span->group);
        fputc(',', file);
        put_string(file, span->name);
        put_seconds(file, span->start_ns);
        if (!of_instants) {
            put_seconds(file, span->end_ns);
            fprintf(file, ",%" PRId32 ",%" PRIu64 ",%" PRIu64, span->level, span->bytes,
                    span->flops);
        }
        fputc(']', file);
    }
    fputs("\n]", file);
}

/* NESO-Particles' scripts pass over keys that they do not know. */
static void put_threads(FILE *file, const Span *spans, size_t count) {
    bool has_threads = false;
    for (size_t i = 0; i < count; i++) has_threads |= spans[i].thread && !spans[i].is_instant;
    if (!has_threads) return;
    const char *separator = ",\n\"region_threads\":[";
    for (const Span *span = spans; span < spans + count; span++) {
        if (span->is_instant) continue;
        fprintf(file, "%s%" PRIu32, separator, span->thread);
        separator = ",";
    }
    fputc(']', file);
}

void neso_write(FILE *file, int64_t rank, const Span *spans, size_t count) {
    fprintf(file, "{\n\"rank\":%" PRId64 ",\n\"events\":[", rank);
    put_list(file, spans, count, true);
    fputs(",\n\"regions\":[", file);
    put_list(file, spans, count, false);
    put_threads(file, spans, count);
    fputs("\n}\n", file);
}
