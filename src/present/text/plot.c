#include "present/text/plot.h"

#include <math.h>
#include <string.h>

enum { ROWS = 9, MOST_COLUMNS = 70, AXIS_COLUMNS = 8, DOTS_ACROSS = 2, DOTS_DOWN = 4 };

typedef struct {
    int columns;
    PlotPoint low, high;
    uint8_t dots[ROWS][MOST_COLUMNS];
    bool is_bright[ROWS][MOST_COLUMNS];
} Canvas;

static void make_room_for(Canvas *canvas, const GArray *curve) {
    for (unsigned i = 0; curve && i < curve->len; i++) {
        const PlotPoint *point = AT(curve, PlotPoint, i);
        canvas->low = (PlotPoint){fmin(canvas->low.x, point->x), fmin(canvas->low.y, point->y)};
        canvas->high = (PlotPoint){fmax(canvas->high.x, point->x), fmax(canvas->high.y, point->y)};
    }
}

static double scaled(double value, double low, double high, int dots) {
    return high > low ? fmin(fmax(log(value / low) / log(high / low), 0), 1) * (dots - 1) : 0;
}

/* In dots from the top left. */
static PlotPoint on_canvas(const Canvas *canvas, PlotPoint point) {
    return (PlotPoint){
        scaled(point.x, canvas->low.x, canvas->high.x, canvas->columns * DOTS_ACROSS),
        ROWS * DOTS_DOWN - 1 - scaled(point.y, canvas->low.y, canvas->high.y, ROWS * DOTS_DOWN)};
}

static void draw_dot(Canvas *canvas, double across, double down, bool is_bright) {
    static const uint8_t bits[DOTS_DOWN][DOTS_ACROSS] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
    const long x = lround(across);
    const long y = lround(down);
    canvas->dots[y / DOTS_DOWN][x / DOTS_ACROSS] |= bits[y % DOTS_DOWN][x % DOTS_ACROSS];
    canvas->is_bright[y / DOTS_DOWN][x / DOTS_ACROSS] |= is_bright;
}

static void draw_curve(Canvas *canvas, const GArray *curve, bool is_bright) {
    for (unsigned i = 0; curve && i < curve->len; i++) {
        const PlotPoint from = on_canvas(canvas, *AT(curve, PlotPoint, i ? i - 1 : 0));
        const PlotPoint to = on_canvas(canvas, *AT(curve, PlotPoint, i));
        const int steps = 1 + (int)fmax(fabs(to.x - from.x), fabs(to.y - from.y));
        for (int step = 1; step <= steps; step++) {
            const double x = from.x + (to.x - from.x) * step / steps;
            /* Dashes tell the faint curve from the other without colour. */
            if (is_bright || lround(x) % 4 < 2)
                draw_dot(canvas, x, from.y + (to.y - from.y) * step / steps, is_bright);
        }
    }
}

static int column_of(const Canvas *canvas, const PlotLabel *label) {
    return (int)lround(on_canvas(canvas, (PlotPoint){label->x, 1}).x) / DOTS_ACROSS;
}

static bool has_label_at(const Canvas *canvas, const GArray *labels, int column) {
    for (unsigned i = 0; i < labels->len; i++)
        if (column_of(canvas, AT(labels, PlotLabel, i)) == column) return true;
    return false;
}

/* A label that would touch the one before is left out. */
static void print_labels(Terminal *terminal, const Canvas *canvas, const GArray *labels) {
    for (unsigned i = 0; i < labels->len; i++) {
        const PlotLabel *label = AT(labels, PlotLabel, i);
        const int length = (int)strlen(label->text);
        const int start =
            AXIS_COLUMNS + MIN(column_of(canvas, label) - length / 2, canvas->columns - length);
        if (start > (int)terminal->column)
            terminal_print(terminal, STYLE_DIM, "%*s", start + length - (int)terminal->column,
                           label->text);
    }
    if (labels->len) terminal_end_line(terminal);
}

static void print_row(Terminal *terminal, const Canvas *canvas, const GArray *marks, int row) {
    enum { BRAILLE = 0x2800 };
    const bool has_figure = row % (ROWS / 2) == 0;
    const double y = canvas->high.y * pow(canvas->low.y / canvas->high.y, row / (ROWS - 1.0));
    if (has_figure)
        terminal_print(terminal, STYLE_DIM, "%*.*f ┤", AXIS_COLUMNS - 2, y < 9.95, y);
    else
        terminal_print(terminal, STYLE_DIM, "%*s │", AXIS_COLUMNS - 2, "");
    for (int column = 0; column < canvas->columns; column++) {
        char cell[8] = {0};
        if (canvas->dots[row][column])
            g_unichar_to_utf8(BRAILLE + canvas->dots[row][column], cell);
        else if (has_label_at(canvas, marks, column))
            g_strlcpy(cell, "┊", sizeof cell);
        else
            continue;
        terminal_print(terminal, canvas->is_bright[row][column] ? STYLE_PLAIN : STYLE_DIM, "%*s%s",
                       AXIS_COLUMNS + column - (int)terminal->column, "", cell);
    }
    terminal_end_line(terminal);
}

void plot_print(Terminal *terminal, const Plot *plot) {
    Canvas canvas = {.columns = (int)MIN(terminal_room(terminal) - AXIS_COLUMNS, MOST_COLUMNS),
                     .low = {INFINITY, INFINITY}};
    make_room_for(&canvas, plot->curve);
    make_room_for(&canvas, plot->faint_curve);
    draw_curve(&canvas, plot->faint_curve, false);
    draw_curve(&canvas, plot->curve, true);

    terminal_paragraph(terminal, STYLE_BOLD, "", plot->title);
    print_labels(terminal, &canvas, plot->marks);
    for (int row = 0; row < ROWS; row++) print_row(terminal, &canvas, plot->marks, row);
    g_autoptr(GString) axis = g_string_new("└");
    for (int column = 0; column < canvas.columns; column++)
        g_string_append(axis, has_label_at(&canvas, plot->ticks, column) ? "┬" : "─");
    terminal_print(terminal, STYLE_DIM, "%*s%s", AXIS_COLUMNS - 1, "", axis->str);
    terminal_end_line(terminal);
    print_labels(terminal, &canvas, plot->ticks);
}
