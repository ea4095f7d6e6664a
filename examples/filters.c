/* An FFT, a convolution and a correlation, each an event that knows its own rate.
   cc -O3 -g filters.c -o filters $(pkg-config --cflags --libs flopwatch fftw3f)
   ./filters, or flopwatch run -- ./filters */
#include <fftw3.h>
#include <flopwatch.h>
#include <stdio.h>

enum { POINTS = 4096, TAPS = 64, SIDE = 256, PATCH = 8, PLACES = SIDE - PATCH + 1 };

static float samples[POINTS], taps[TAPS], filtered[POINTS - TAPS + 1];
static float image[SIDE][SIDE], patch[PATCH][PATCH], likeness[PLACES][PLACES];
static fftwf_complex spectrum[POINTS / 2 + 1];
static fftwf_plan plan;

static void transform(void) {
    fftwf_execute(plan);
}

static void convolve(void) {
    for (int i = 0; i <= POINTS - TAPS; i++) filtered[i] = 0;
    for (int k = 0; k < TAPS; k++)
        for (int i = 0; i <= POINTS - TAPS; i++) filtered[i] += taps[k] * samples[i + TAPS - 1 - k];
}

static void correlate(void) {
    for (int y = 0; y < PLACES; y++) {
        for (int x = 0; x < PLACES; x++) likeness[y][x] = 0;
        for (int row = 0; row < PATCH; row++)
            for (int column = 0; column < PATCH; column++)
                for (int x = 0; x < PLACES; x++)
                    likeness[y][x] += patch[row][column] * image[y + row][x + column];
    }
}

static void measure(const char *name, void (*kernel)(void), int calls, uint64_t flops,
                    uint64_t bytes) {
    fw_event *event = fw_event_new(FW_CATEGORY_DEFAULT, "signal", name, flops, bytes);
    for (int i = 0; i < calls; i++) {
        fw_region call;
        fw_event_begin(event, &call);
        kernel();
        fw_event_end(event, &call);
    }
    printf("%-12s %6d calls %7.3f s %8.0f MFLOP/s\n", name, (int)fw_event_calls(event),
           fw_event_seconds(event), fw_event_mflops(event));
    fw_event_free(event);
}

int main(void) {
    plan = fftwf_plan_dft_r2c_1d(POINTS, samples, spectrum, FFTW_ESTIMATE);
    for (int i = 0; i < POINTS; i++) samples[i] = (float)(i % 17);
    for (int i = 0; i < TAPS; i++) taps[i] = patch[i / PATCH][i % PATCH] = 1.0F / TAPS;
    for (int i = 0; i < SIDE * SIDE; i++) image[i / SIDE][i % SIDE] = (float)(i % 13);

    measure("fft", transform, 20000, fw_flops_fft(FW_R2C, 1, (int64_t[]){POINTS}, 1),
            sizeof samples + sizeof spectrum);
    measure("convolution", convolve, 4000,
            fw_flops_convolution(FW_REAL, FW_MINIMAL, 1, (int64_t[]){POINTS}, (int64_t[]){TAPS}, 1),
            sizeof samples + sizeof taps + sizeof filtered);
    measure("correlation", correlate, 200,
            fw_flops_correlation(FW_REAL, FW_MINIMAL, 2, (int64_t[]){SIDE, SIDE},
                                 (int64_t[]){PATCH, PATCH}),
            sizeof image + sizeof patch + sizeof likeness);
    printf("Checks: %g %g %g\n", spectrum[0][0], filtered[0], likeness[0][0]);
    fftwf_destroy_plan(plan);
    return 0;
}
