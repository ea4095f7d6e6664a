#include "model/import/importer.h"

#include <glib/gstdio.h>
#include <string.h>

bool import_fail(const Importer *importer, const char *at, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    size_t line = 1;
    for (const char *c = importer->text; c < MIN(at, importer->end - 1); c++)
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    return fail(importer->error, "%s, line %zu: %s", importer->path, line, cause);
}

uint32_t import_thread(const Importer *importer) {
    GArray *threads = importer->profile->threads;
    ProfileThread thread = {.process = importer->profile->processes->len - 1,
                            .name = importer->process->name};
    const ProfileThread *last = threads->len ? AT(threads, ProfileThread, threads->len - 1) : NULL;
    if (last && last->process == thread.process) thread.number = last->number + 1;
    g_array_append_val(threads, thread);
    return threads->len - 1;
}

static ProfileProcess *add_process(Profile *profile, const ImportSource *source) {
    g_autofree char *name = g_path_get_basename(source->path);
    name[*name == '.' ? strlen(name) : strcspn(name, ".")] = '\0';
    const ProfileProcess process = {.recording = source->recording,
                                    .host = "",
                                    .boot_id = "",
                                    .pid = profile->processes->len,
                                    .rank = source->rank,
                                    .name = g_string_chunk_insert_const(profile->strings, name),
                                    .is_unsampled = true};
    g_array_append_val(profile->processes, process);
    return AT(profile->processes, ProfileProcess, profile->processes->len - 1);
}

/* `text` is `size` bytes and a terminator. */
static bool import_text(Profile *profile, const ImportSource *source, const char *text, size_t size,
                        GError **error) {
    g_autoptr(GArray) spans = ARRAY_OF(ImportedSpan);
    Importer importer = {profile, source->path, text, text + size, NULL, spans, error};
    if (g_str_has_prefix(text, "\xef\xbb\xbf")) importer.text += 3;
    const char first = importer.text[strspn(importer.text, " \t\r\n")];
    if (g_str_has_prefix(text, "\x1f\x8b"))
        return fail(error, "%s is compressed; unpack it with gunzip", source->path);
    if (memchr(text, 0, MIN(size, 4)) && (strchr("{#\xff\xfe", text[0]) || !text[0]))
        return import_fail(&importer, text, "this is UTF-16 or binary; save it as UTF-8");
    if (!first) return import_fail(&importer, text, "the file is empty; write or copy it again");
    if (first != '{' && first != '#')
        return import_fail(
            &importer, importer.text + strspn(importer.text, " \t\r\n"),
            "this is not a recording, nor a file of NESO-Particles (which begins with {) or of "
            "VSIPL++ (\"# mode:\"); name the NAME" RECORDING_SUFFIX
            " folder that `flopwatch run` saved");
    importer.process = add_process(profile, source);
    process_regions(importer.process);
    return first == '{' ? neso_read(&importer) : vsipl_read(&importer);
}

bool import_file(Profile *profile, const ImportSource *source, GError **error) {
    GStatBuf file;
    if (g_stat(source->path, &file) != 0 || !S_ISREG(file.st_mode))
        return fail(error, "%s is not a regular file; save it as one first", source->path);
    if (file.st_size > MAX_IMPORT_MB * 1000000L)
        return fail(error, "%s is larger than the limit of %d MB for one file; write more often",
                    source->path, MAX_IMPORT_MB);
    g_autofree char *text = NULL;
    gsize size = 0;
    return g_file_get_contents(source->path, &text, &size, error) &&
           import_text(profile, source, text, size, error);
}
