/* Pinned threads, each with memory of its own, that time the same trials at the same moments. */
#pragma once

#include "base/base.h"

typedef struct Team Team;
typedef struct Member Member;
typedef void TeamJob(Member *member, void *context);

/* Each thread touches its memory first, so that it comes from the thread's own NUMA node. */
Team *team_new(const GArray *cpus, size_t first_bytes, size_t other_bytes, GError **error);
void team_free(Team *team);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Team, team_free)

/* Runs `job` on the first `threads` CPUs. Returns, as doubles, the seconds of each trial in it,
   from the first thread's start to the last one's end; or NULL. */
GArray *team_run(Team *team, unsigned threads, TeamJob *job, void *context, GError **error);

/* The CPU time that jobs have been given, over their elapsed time. */
double team_cpu_share(const Team *team);

/* For a job. Its memory is aligned to a huge page. */
enum { HUGE_PAGE_BYTES = 2 << 20 };
char *member_memory(const Member *member);
void member_start_trial(Member *member);
void member_end_trial(Member *member);
