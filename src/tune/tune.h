/* Finds the value of a parameter with which a subject is fastest. */
#pragma once

#include "tune/parameter.h"
#include "tune/race.h"
#include "tune/subject.h"

enum { NO_CANDIDATE = -1 };

typedef struct {
    Parameter parameter;
    int baseline; /* the index of the value to compare with, or NO_CANDIDATE */
    double budget_s;
    double timeout_s; /* 0 to go by the runs so far */
    double tolerance; /* a share of the time that is not worth finding */
    uint32_t seed;
    bool warms_each;
    void (*progress)(double done, unsigned values_left); /* or NULL */
} TunePlan;

typedef enum {
    CANDIDATE_NOT_RUN,
    CANDIDATE_BEST,
    CANDIDATE_TIED, /* within the tolerance of the best, or not shown to be slower */
    CANDIDATE_SLOWER,
    CANDIDATE_FAILED,
    CANDIDATE_TIMED_OUT,
} CandidateStatus;

typedef struct {
    int64_t value;
    CandidateStatus status;
    unsigned runs; /* that `seconds` rests on */
    double seconds;
    Ratio over_best;
    char *failure;
} Candidate;

static inline bool candidate_is_timed(const Candidate *candidate) {
    return candidate->status >= CANDIDATE_BEST && candidate->status <= CANDIDATE_SLOWER;
}

typedef enum { VERDICT_UNDECIDED, VERDICT_MATTERS, VERDICT_FLAT } Verdict;
typedef enum { STOP_SETTLED, STOP_BUDGET, STOP_INTERRUPTED } Stop;

typedef struct {
    const TunePlan *plan;
    unsigned count;
    Candidate *candidates; /* as the parameter's values */
    int best;              /* NO_CANDIDATE if no run worked */
    int reference;       /* the baseline, or else the slowest; NO_CANDIDATE if there is no other */
    Ratio gain;          /* the reference's time over the best's, with its 95% interval */
    unsigned gain_pairs; /* of fresh runs that it rests on; 0 if it comes from the search's */
    Verdict verdict;
    Stop stop;
    unsigned runs; /* all that were started */
    double elapsed_s, noise;
} Tuning;

/* search.c. Fails only for a RUN_UNFIT. The tuning refers to the plan. */
bool tune(const TunePlan *plan, Subject *subject, Tuning *tuning, GError **error);
void tuning_clear(Tuning *tuning);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuning, tuning_clear)

/* verdict.c */

/* Whether the best is shown to beat the reference, and by more than the tolerance. */
bool tuning_has_gain(const Tuning *tuning);

/* How many standard errors show one of `race`'s entries to be slower than the best. */
double critical_for_losing(const Race *race);

/* Ranks the candidates against `best`, and chooses the reference. */
void tuning_rank(Tuning *tuning, const Race *race, int best);

/* `fresh` has fresh runs of the best and the reference, or NULL. */
void tuning_conclude(Tuning *tuning, const Race *race, const Race *fresh);
