#include "tune/tree_model.h"

#include "tune/interrupt.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define LOOK_EVERY_S 0.05 /* for an interrupt, which takes a system call */

typedef struct {
    Subject subject;
    Forest *forest;
    unsigned threads;
    uint32_t *expected; /* the scores of all the rows as one batch */
    uint32_t *scores;
} TreeModel;

typedef struct {
    const TreeModel *model;
    size_t batch;
    double limit_s;
    GMutex gate; /* held until the barrier knows how many threads started */
    pthread_barrier_t barrier;
    atomic_size_t end_row; /* the first thread lowers it, before a meeting, to stop them all */
    Run run;
} Pass;

typedef struct {
    Pass *pass;
    unsigned number;
    GThread *thread;
} Scorer;

static bool must_stop(Pass *pass, double start_s, double *looked_s) {
    const double now_s = real_now_s(NULL);
    if (now_s - start_s > pass->limit_s) pass->run.end = RUN_OVER_LIMIT;
    if (now_s - *looked_s > LOOK_EVERY_S) {
        *looked_s = now_s;
        if (interrupt_pending()) pass->run.end = RUN_INTERRUPTED;
    }
    return pass->run.end != RUN_TIMED;
}

static void meet(Pass *pass) {
    if (pass->model->threads > 1) pthread_barrier_wait(&pass->barrier);
}

/* Each thread has scores of its own, so that none writes to another's cache lines. */
static void *score_batches(void *pointer) {
    const Scorer *scorer = pointer;
    Pass *pass = scorer->pass;
    const TreeModel *model = pass->model;
    const ForestShape shape = model->forest->shape;
    const Range trees = {(uint64_t)shape.trees * scorer->number / model->threads,
                         (uint64_t)shape.trees * (scorer->number + 1) / model->threads};
    uint32_t *scores = model->scores + (size_t)scorer->number * shape.rows;
    memset(scores, 0, shape.rows * sizeof *scores);
    g_mutex_lock(&pass->gate);
    g_mutex_unlock(&pass->gate);
    meet(pass);

    const double start_s = real_now_s(NULL);
    double looked_s = start_s;
    for (size_t row = 0; row < pass->end_row; row += pass->batch) {
        const Range rows = {row, MIN(row + pass->batch, shape.rows)};
        forest_score(model->forest, trees, rows, scores);
        if (scorer->number == 0 && must_stop(pass, start_s, &looked_s)) pass->end_row = rows.end;
        meet(pass);
    }
    if (scorer->number == 0) pass->run.seconds = MAX(real_now_s(NULL) - start_s, 1e-9);
    return NULL;
}

static bool scores_are_right(const TreeModel *model) {
    const size_t rows = model->forest->shape.rows;
    for (size_t row = 0; row < rows; row++) {
        uint32_t sum = 0;
        for (size_t i = 0; i < model->threads; i++) sum += model->scores[i * rows + row];
        if (sum != model->expected[row]) return false;
    }
    return true;
}

static Run time_pass(Subject *subject, int64_t value, double limit_s) {
    const TreeModel *model = (TreeModel *)subject;
    if (interrupt_pending()) return (Run){.end = RUN_INTERRUPTED};
    if (value < 1) return (Run){RUN_FAILED, .failure = g_strdup("would hold no rows")};
    Pass pass = {model, (size_t)value, limit_s, .end_row = model->forest->shape.rows};
    g_autofree Scorer *scorers = g_new0(Scorer, model->threads);
    for (unsigned i = 0; i < model->threads; i++) scorers[i] = (Scorer){&pass, i, NULL};
    g_mutex_init(&pass.gate);
    g_mutex_lock(&pass.gate);
    unsigned started = 1;
    while (started < model->threads && (scorers[started].thread = g_thread_try_new(
                                            "scorer", score_batches, &scorers[started], NULL)))
        started++;
    if (started < model->threads) {
        pass.end_row = 0;
        pass.run = (Run){RUN_UNFIT, .failure = g_strdup("could not start its threads; lower "
                                                        "--threads, or raise `ulimit -u`")};
    }
    pthread_barrier_init(&pass.barrier, NULL, started);
    g_mutex_unlock(&pass.gate);
    score_batches(&scorers[0]);
    for (unsigned i = 1; i < started; i++) g_thread_join(scorers[i].thread);
    pthread_barrier_destroy(&pass.barrier);
    g_mutex_clear(&pass.gate);
    if (pass.run.end == RUN_TIMED && !scores_are_right(model))
        return (Run){RUN_FAILED, .failure = g_strdup("gave wrong scores")};
    return pass.run;
}

static void free_model(Subject *subject) {
    TreeModel *model = (TreeModel *)subject;
    forest_free(model->forest);
    g_free(model->expected);
    g_free(model->scores);
    g_free(model);
}

Subject *tree_model_new(ForestShape shape, unsigned threads, GError **error) {
    enum { MOST_SCORES = 1 << 27 };
    if (threads > shape.trees || (uint64_t)threads * shape.rows > MOST_SCORES) {
        fail(error, "--threads cannot be over --trees, nor --threads times --rows over %d",
             MOST_SCORES);
        return NULL;
    }
    Forest *forest = forest_new(shape, error);
    if (!forest) return NULL;
    TreeModel *model = g_new(TreeModel, 1);
    *model = (TreeModel){.subject = {time_pass, real_now_s, free_model},
                         .forest = forest,
                         .threads = threads,
                         .expected = g_new0(uint32_t, shape.rows),
                         .scores = g_new(uint32_t, (size_t)threads * shape.rows)};
    forest_score(forest, (Range){0, shape.trees}, (Range){0, shape.rows}, model->expected);
    return &model->subject;
}
