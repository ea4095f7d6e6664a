/* Curves drawn in Braille dots. */
#pragma once

#include "present/wording/terminal.h"

typedef struct {
    double x, y;
} PlotPoint;

/* Both axes are logarithmic, so every figure must be positive. */
typedef struct {
    const char *title;
    const GArray *curve;       /* PlotPoints, by ascending x */
    const GArray *faint_curve; /* or NULL */
    const GArray *ticks;       /* PlotLabels, under the axis */
    const GArray *marks;       /* PlotLabels, each on a dotted upright */
} Plot;

typedef struct {
    double x;
    char text[24];
} PlotLabel;

void plot_print(Terminal *terminal, const Plot *plot);
