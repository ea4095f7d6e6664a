#include "profile/load.h"

#include "profile/load_stream.h"
#include "profile/source.h"

#include <inttypes.h>
#include <string.h>

static int compare_names(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_streams(const char *path, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        fail(error, "%s %s; name the NAME" RECORDING_SUFFIX " folder that `flopwatch run` saved",
             path,
             g_file_test(path, G_FILE_TEST_EXISTS) ? "is a file, not a recording"
                                                   : "does not exist");
        return NULL;
    }
    g_autoptr(GDir) listing = g_dir_open(path, 0, error);
    if (!listing) return NULL;
    GPtrArray *streams = g_ptr_array_new_with_free_func(g_free);
    /* macOS leaves a hidden "._" twin beside each file that it copies. */
    for (const char *name = NULL; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, STREAM_SUFFIX) && name[0] != '.')
            g_ptr_array_add(streams, g_build_filename(path, name, NULL));
    g_ptr_array_sort(streams, compare_names);
    return streams;
}

/* The recorders of one job start at different moments. Returns the threads' CPU time. */
static double align_threads(Profile *profile, const RecordingTotals *totals,
                            unsigned first_thread) {
    const GArray *origins = totals->origins_us;
    const unsigned first_process = profile->processes->len - origins->len;
    uint64_t earliest = UINT64_MAX;
    double cpu_s = 0;
    for (unsigned i = 0; i < origins->len; i++) earliest = MIN(earliest, *AT(origins, uint64_t, i));
    for (unsigned i = first_thread; i < profile->threads->len; i++) {
        const ProfileThread *thread = AT(profile->threads, ProfileThread, i);
        const double shift =
            (double)(*AT(origins, uint64_t, thread->process - first_process) - earliest) / 1e6;
        for (unsigned j = 0; j < thread->sample_count; j++) {
            Sample *sample = AT(profile->samples, Sample, thread->first_sample + j);
            sample->time_s += shift;
            cpu_s += sample->cpu_s;
        }
    }
    for (unsigned i = 0; i < profile->calls->len; i++) {
        Calls *calls = AT(profile->calls, Calls, i);
        if (calls->thread < first_thread) continue;
        const uint32_t process = AT(profile->threads, ProfileThread, calls->thread)->process;
        const double shift =
            (double)(*AT(origins, uint64_t, process - first_process) - earliest) / 1e6;
        calls->start_s += shift;
        calls->end_s += shift;
    }
    return cpu_s;
}

static void warn_of_losses(Profile *profile, const char *path, const RecordingTotals *totals,
                           bool all_ended) {
    if (totals->cut_streams)
        profile_warn(profile,
                     "%s is cut short in %" PRIu64 " of its files; what precedes the cut is shown.",
                     path, totals->cut_streams);
    else if (totals->open_processes || !all_ended)
        profile_warn(
            profile,
            "%s is unfinished: it is still being written, or its recorder was stopped. What has "
            "been written is shown.",
            path);
    if (totals->lost_samples)
        profile_warn(profile,
                     "%" PRIu64
                     " samples were lost because the recorder fell behind; try a lower --rate.",
                     totals->lost_samples);
    if (totals->refused_timers)
        profile_warn(profile, "%" PRIu64 " threads could not be given a timer; raise `ulimit -i`.",
                     totals->refused_timers);
    if (totals->abandoned_processes)
        profile_warn(profile,
                     "Child processes still running when the program ended, and followed no "
                     "further: %" PRIu64 ".",
                     totals->abandoned_processes);
}

static void warn_of_unseen_cpu(Profile *profile, double used_s, double recorded_s,
                               unsigned processes) {
    const double expected_gap_s = 0.05 + 0.03 * used_s + 0.003 * processes;
    if (used_s - recorded_s > expected_gap_s)
        profile_warn(
            profile,
            "%.2f s of the run's %.2f s of CPU time is not in the profile. It went on loading and "
            "exiting, or to programs that cannot be sampled: static, setuid, or started without "
            "LD_PRELOAD and FLOPWATCH_CHANNEL.",
            used_s - recorded_s, used_s);
}

static bool load_recording(Profile *profile, const char *path, uint32_t index, GError **error) {
    g_autoptr(GPtrArray) streams = list_streams(path, error);
    if (!streams) return false;
    g_autoptr(GArray) origins = ARRAY_OF(uint64_t);
    RecordingTotals totals = {.index = index, .origins_us = origins};
    const unsigned first_run = profile->runs->len;
    const unsigned first_thread = profile->threads->len;
    for (unsigned i = 0; i < streams->len; i++)
        if (!load_stream(profile, streams->pdata[i], &totals, error)) return false;
    if (streams->len == 0)
        return fail(error,
                    "%s is not a recording: it has no " STREAM_SUFFIX
                    " files; name the NAME" RECORDING_SUFFIX " folder that `flopwatch run` saved",
                    path);
    if (totals.mixed)
        return fail(error,
                    "%s holds files from more than one run; give each run a folder of its own",
                    path);

    bool all_ended = profile->runs->len > first_run;
    double used_s = 0;
    for (unsigned i = first_run; i < profile->runs->len; i++) {
        const ProfileRun *run = AT(profile->runs, ProfileRun, i);
        all_ended &= run->ended;
        used_s += run->cpu_s;
        if (run->signal)
            profile_warn(profile,
                         "The program was ended by signal %" PRIu64
                         " (%s); the profile runs up to then.",
                         run->signal, g_strsignal((int)(run->signal & 0xff)));
    }
    const double recorded_s = align_threads(profile, &totals, first_thread);
    warn_of_losses(profile, path, &totals, all_ended);
    if (!totals.cut_streams && !totals.open_processes)
        warn_of_unseen_cpu(profile, used_s, recorded_s, origins->len);
    return true;
}

static void warn_of_newer_sources(Profile *profile) {
    const char *first = NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < profile->files->len; i++) {
        const ProfileFile *file = AT(profile->files, ProfileFile, i);
        if (file->is_newer && file->status == SOURCE_KEPT && !file_is_system_header(file) &&
            !count++)
            first = file->path;
    }
    g_autofree char *others =
        count > 1 ? g_strdup_printf(" and %u more sources are", count - 1) : g_strdup(" is");
    if (count)
        profile_warn(profile,
                     "%s%s newer than the binary, so the text shown may not be what was compiled. "
                     "Rebuild, and run again.",
                     first, others);
}

Profile *profile_load(char *const *paths, char *const *source_map, GError **error) {
    g_autoptr(Profile) profile = profile_new();
    for (uint32_t i = 0; paths[i]; i++)
        if (!load_recording(profile, paths[i], i, error)) return NULL;
    release_unused_workers(profile);
    source_place_locations(profile);
    source_read_mapped(profile, source_map);
    warn_of_newer_sources(profile);
    return g_steal_pointer(&profile);
}
