#include "format/writer.h"
#include "model/load/load.h"
#include "model/select/rows.h"

#include "unit.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

static char *folder;
static char *path;

static StreamWriter *start_stream(void) {
    g_unlink(path);
    StreamWriter *stream = stream_create(AT_FDCWD, path);
    STREAM_PUT(stream, RECORD_PROCESS, TEXT("id"), NUMBER(0), NUMBER(4000));
    STREAM_PUT(stream, RECORD_MODULE, TEXT("/app"));
    STREAM_PUT(stream, RECORD_FUNCTION, NUMBER(1), TEXT("main"));
    STREAM_PUT(stream, RECORD_LOCATION, NUMBER(1), NUMBER(UINT64_MAX));
    STREAM_PUT(stream, RECORD_STACK, NUMBER(1), NUMBER(1));
    STREAM_PUT(stream, RECORD_THREAD, NUMBER(42));
    return stream;
}

static void put_sample(StreamWriter *stream, int64_t after_us) {
    STREAM_PUT(stream, RECORD_SAMPLE, NUMBER(1), signed_field(after_us), NUMBER(1),
               NUMBER(STATE_USER), NUMBER(0), NUMBER(0), NUMBER(1), NUMBER(4000), NUMBER(4000));
}

/* Three chunks of one sample each. */
static GBytes *good_stream(void) {
    StreamWriter *stream = start_stream();
    for (int i = 0; i < 3; i++) {
        put_sample(stream, i == 2 ? -1000 : 5000);
        if (i == 2) STREAM_PUT(stream, RECORD_PROCESS_END, NUMBER(0));
        stream_flush(stream);
    }
    assert_int_equal(stream_close(stream), 0);
    char *bytes = NULL;
    gsize size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    return g_bytes_new_take(bytes, size);
}

static Profile *load(GError **error) {
    return profile_load((char *[]){folder, NULL}, NULL, error);
}

static Profile *load_bytes(const void *bytes, size_t size, GError **error) {
    g_unlink(path);
    g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    return load(error);
}

static bool warns(const Profile *profile, const char *phrase) {
    for (unsigned i = 0; i < profile->warnings->len; i++)
        if (strstr(profile->warnings->pdata[i], phrase)) return true;
    return false;
}

TEST(what_is_written_is_read) {
    g_bytes_unref(good_stream());
    g_autoptr(Profile) profile = load(NULL);
    assert_int_equal(profile->samples->len, 3);
    assert_exact(AT(profile->samples, Sample, 2)->time_s, 0.009);
    assert_exact(AT(profile->samples, Sample, 2)->cpu_s, 0.004);
    assert_int_equal(AT(profile->threads, ProfileThread, 0)->tid, 42);
    assert_true(AT(profile->locations, ProfileLocation, 0)->address == UINT64_MAX);
}

TEST(a_cut_at_any_byte_gives_what_precedes_it_and_a_warning) {
    g_autoptr(GBytes) good = good_stream();
    unsigned samples = 0;
    for (size_t size = 0; size < g_bytes_get_size(good); size++) {
        g_autoptr(Profile) profile = load_bytes(g_bytes_get_data(good, NULL), size, NULL);
        assert_non_null(profile);
        assert_true(warns(profile, "cut short") || warns(profile, "unfinished"));
        assert_in_range(profile->samples->len, samples, samples + 1);
        samples = profile->samples->len;
    }
    assert_int_equal(samples, 2);
}

TEST(a_flipped_bit_never_changes_the_numbers_silently) {
    g_autoptr(GBytes) good = good_stream();
    const size_t size = g_bytes_get_size(good);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        g_autofree uint8_t *bytes = copy_of(g_bytes_get_data(good, NULL), size);
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        g_autoptr(GError) error = NULL;
        g_autoptr(Profile) profile = load_bytes(bytes, size, &error);
        if (!profile) {
            assert_non_null(strstr(error->message, path));
        } else if (!warns(profile, "cut short")) {
            assert_int_equal(profile->samples->len, 3);
            assert_exact(AT(profile->samples, Sample, 2)->time_s, 0.009);
        }
    }
}

TEST(a_newer_version_is_named) {
    g_autoptr(GError) error = NULL;
    assert_null(load_bytes(STREAM_MAGIC "\x63\0\0\0", STREAM_HEADER_BYTES, &error));
    assert_non_null(strstr(error->message, "version 99"));
}

TEST(unknown_records_and_fields_are_passed_over) {
    StreamWriter *stream = start_stream();
    STREAM_PUT(stream, (RecordType)9999, TEXT("from a later release"));
    STREAM_PUT(stream, RECORD_THREAD_NAME, NUMBER(1), TEXT("named"), NUMBER(5), TEXT("more"));
    stream_close(stream);
    g_autoptr(Profile) profile = load(NULL);
    assert_string_equal(AT(profile->threads, ProfileThread, 0)->name, "named");
}

TEST(random_records_are_refused_or_give_a_sound_profile) {
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    unsigned accepted = 0;
    for (int trial = 0; trial < 2000; trial++) {
        StreamWriter *stream = start_stream();
        for (int record = 0; record < 2; record++) {
            Field fields[11];
            for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
                fields[i] = NUMBER(g_rand_int_range(random, 0, 12)
                                       ? (uint64_t)g_rand_int_range(random, 0, 3)
                                       : UINT64_MAX >> g_rand_int_range(random, 0, 64));
            stream_put(stream, (RecordType)g_rand_int_range(random, 1, 24), fields,
                       G_N_ELEMENTS(fields));
        }
        put_sample(stream, 1);
        stream_close(stream);
        g_autoptr(Profile) profile = load(NULL);
        if (!profile) continue;
        const Query query = query_everything();
        g_autoptr(GArray) threads = query_threads(&query, profile, NULL);
        g_autoptr(Selection) selection = selection_new(profile, &query, threads);
        g_auto(Rows) rows = rows_build(selection, &(RowOptions){0});
        assert_true(rows.rows->len > 0 && isfinite(selection->population.tally.seconds));
        accepted++;
    }
    assert_in_range(accepted, 50, 1950);
}

__attribute__((constructor)) static void make_folder(void) {
    folder = g_dir_make_tmp(NULL, NULL);
    path = g_build_filename(folder, "process" STREAM_SUFFIX, NULL);
}

__attribute__((destructor)) static void remove_folder(void) {
    g_unlink(path);
    g_rmdir(folder);
}

RUN_TESTS(CASE(what_is_written_is_read),
          CASE(a_cut_at_any_byte_gives_what_precedes_it_and_a_warning),
          CASE(a_flipped_bit_never_changes_the_numbers_silently), CASE(a_newer_version_is_named),
          CASE(unknown_records_and_fields_are_passed_over),
          CASE(random_records_are_refused_or_give_a_sound_profile))
