/* Named regions with declared work. docs/regions.md is the guide.

   Every function is thread-safe; none is async-signal-safe. Strings are copied. The markers leave
   errno alone. -DFLOPWATCH_DISABLE compiles all of this away, and then no library is needed. */
#ifndef FLOPWATCH_H
#define FLOPWATCH_H

#include <stdint.h>

/* A marker counts if one of its category's 32 bits is in both FLOPWATCH_CATEGORIES and the mask
   given to fw_set_categories. What the bits mean is up to the program. */
#define FW_CATEGORY_DEFAULT 1U
#define FW_CATEGORY_ALL 0xffffffffU
#ifndef FLOPWATCH_CATEGORIES
#define FLOPWATCH_CATEGORIES FW_CATEGORY_ALL
#endif

/* FW_BEGIN declares `region`, and begins it. The names may be made at run time; literals are
   quicker. The arguments are not evaluated while nothing is being recorded. */
#define FW_BEGIN(region, group, name) FW_BEGIN_IN(region, FW_CATEGORY_DEFAULT, 0, group, name)
#define FW_END_ITEMS(region, items, flops_each, bytes_each)                                        \
    do {                                                                                           \
        const uint64_t fw_items_ = FW_IS_OPEN_(region) ? (items) : 0;                              \
        FW_END(region, (flops_each)*fw_items_, (bytes_each)*fw_items_);                            \
    } while (0)

/* Its fields are private. It may be moved while it is open. */
typedef struct fw_region {
    uint64_t is_open;
    uint64_t private_words[7];
} fw_region;

typedef struct fw_event fw_event;

typedef enum fw_mode { FW_ACCUMULATE = 1, FW_TRACE = 2 } fw_mode;

typedef enum fw_format {
    FW_FORMAT_FLOPWATCH = 0,   /* PATH.RANK.fws */
    FW_FORMAT_NESO = 1,        /* PATH.RANK.json; needs FW_TRACE */
    FW_FORMAT_VSIPL_ACCUM = 2, /* PATH, or PATH.RANK under MPI; "-" is standard output */
    FW_FORMAT_VSIPL_TRACE = 3, /* the same; needs FW_TRACE */
    FW_FORMAT_COUNTERS = 4     /* the same */
} fw_format;

#define FW_RANK_FROM_LAUNCHER (-1)

typedef enum fw_type { FW_REAL = 0, FW_COMPLEX = 1 } fw_type;
typedef enum fw_transform { FW_C2C = 0, FW_R2C = 1, FW_C2R = 2 } fw_transform;
typedef enum fw_support { FW_FULL = 0, FW_SAME = 1, FW_MINIMAL = 2 } fw_support;

#define FW_INLINE_ static __inline__ __attribute__((always_inline, unused))

#ifdef FLOPWATCH_DISABLE

#define FW_FUNCTION_ FW_INLINE_ __attribute__((artificial))
#define FW_OR_(result)                                                                             \
    { return result; }
#define FW_IS_OPEN_(region) 0
#define FW_IGNORE_(value) (void)(0 && ((void)(value), 0))
#define FW_BEGIN_IN(region, category, level, group, name)                                          \
    fw_region region __attribute__((unused));                                                      \
    FW_IGNORE_(category), FW_IGNORE_(level), FW_IGNORE_(group), FW_IGNORE_(name)
#define FW_END(region, flops, bytes) (FW_IGNORE_(&(region)), FW_IGNORE_(flops), FW_IGNORE_(bytes))
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

#else

#define FW_FUNCTION_ __attribute__((visibility("default")))
#define FW_OR_(result) ;
#define FW_IS_OPEN_(region) ((region).is_open)
#define FW_BEGIN_IN(region, category, level, group, name)                                          \
    fw_region region;                                                                              \
    do {                                                                                           \
        static const void *fw_site_;                                                               \
        static const char fw_is_fixed_ = __builtin_constant_p(group) &&                            \
                                         __builtin_constant_p(name) &&                             \
                                         __builtin_constant_p(level);                              \
        (region).is_open = 0;                                                                      \
        if (fw_is_recording_(category))                                                            \
            fw_begin_at(&(region), fw_is_fixed_ ? &fw_site_ : (const void **)0, level, group,      \
                        name);                                                                     \
    } while (0)
#define FW_END(region, flops, bytes) ((region).is_open ? fw_end(&(region), flops, bytes) : (void)0)

#endif

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */

/* Regions. `level` is a number of the program's own that travels with the name. Ending a region
   that is not open does nothing. */

FW_FUNCTION_ void fw_begin(fw_region *region, uint32_t category, int level, const char *group,
                           const char *name) FW_OR_()
FW_FUNCTION_ void fw_end(fw_region *region, uint64_t flops, uint64_t bytes) FW_OR_()

/* Nanoseconds on CLOCK_MONOTONIC. */
FW_FUNCTION_ int64_t fw_now(void) FW_OR_(0)

/* For work that ran elsewhere, such as on a device, between two times on fw_now's clock. */
FW_FUNCTION_ void fw_add_region(uint32_t category, int level, const char *group, const char *name,
                                int64_t start_ns, int64_t end_ns, uint64_t flops, uint64_t bytes)
    FW_OR_()

FW_FUNCTION_ void fw_instant(uint32_t category, const char *group, const char *name,
                             uint64_t value) FW_OR_()

/* Counters. Each holds an integer and a real, for the whole process. */

FW_FUNCTION_ void fw_counter_set(const char *group, const char *name, int64_t integer, double real)
    FW_OR_()
FW_FUNCTION_ void fw_counter_add(const char *group, const char *name, int64_t integer, double real)
    FW_OR_()
FW_FUNCTION_ int64_t fw_counter_integer(const char *group, const char *name) FW_OR_(0)
FW_FUNCTION_ double fw_counter_real(const char *group, const char *name) FW_OR_(0)

/* Events: regions with a fixed name and work for each call, which keep totals of their own even
   while nothing is being recorded. NULL, from fw_event_new for want of memory, is an event that
   does nothing. */

FW_FUNCTION_ fw_event *fw_event_new(uint32_t category, const char *group, const char *name,
                                    uint64_t flops, uint64_t bytes) FW_OR_((fw_event *)0)
FW_FUNCTION_ void fw_event_free(fw_event *event) FW_OR_()
FW_FUNCTION_ void fw_event_begin(fw_event *event, fw_region *region) FW_OR_()
FW_FUNCTION_ void fw_event_end(fw_event *event, fw_region *region) FW_OR_()
FW_FUNCTION_ uint64_t fw_event_calls(const fw_event *event) FW_OR_(0)
FW_FUNCTION_ double fw_event_seconds(const fw_event *event) FW_OR_(0)
FW_FUNCTION_ double fw_event_mflops(const fw_event *event) FW_OR_(0)

/* Control, for all threads. A region counts if it began while markers were enabled. */

FW_FUNCTION_ void fw_enable(void) FW_OR_()
FW_FUNCTION_ void fw_disable(void) FW_OR_()
/* Returns the mask that it replaces. */
FW_FUNCTION_ uint32_t fw_set_categories(uint32_t mask) FW_OR_(0)
/* Forgets the regions and instants that have ended, and the counters. Events keep their totals. */
FW_FUNCTION_ void fw_reset(void) FW_OR_()

/* Working without `flopwatch run`. Both return 0, or an errno value. */

/* The first call fixes the mode: asking for FW_TRACE after FW_ACCUMULATE gives EALREADY. */
FW_FUNCTION_ int fw_start(fw_mode mode) FW_OR_(0)
/* Writes all that this process has recorded since fw_start or fw_reset, and clears nothing. EINVAL
   means that fw_start was not called, or that the format needs FW_TRACE. */
FW_FUNCTION_ int fw_write(fw_format format, const char *path, int rank) FW_OR_(0)

/* Nominal operation counts, the same as those of `flopwatch report --view ops`. A size below 1
   gives 0. `sizes`, `input` and `kernel` have one entry for each of the `dimensions`. */

FW_FUNCTION_ uint64_t fw_flops_fft(fw_transform transform, int dimensions, const int64_t *sizes,
                                   int64_t batch) FW_OR_(0)
FW_FUNCTION_ uint64_t fw_flops_convolution(fw_type type, fw_support support, int dimensions,
                                           const int64_t *input, const int64_t *kernel,
                                           int64_t decimation) FW_OR_(0)
FW_FUNCTION_ uint64_t fw_flops_correlation(fw_type type, fw_support support, int dimensions,
                                           const int64_t *input, const int64_t *kernel) FW_OR_(0)
FW_FUNCTION_ uint64_t fw_flops_fir(fw_type type, int64_t input, int64_t taps, int64_t decimation)
    FW_OR_(0)
FW_FUNCTION_ uint64_t fw_flops_iir(fw_type type, int64_t input, int64_t sections) FW_OR_(0)
FW_FUNCTION_ uint64_t fw_flops_dot(fw_type type, int64_t n) FW_OR_(0)
/* An m by k matrix times a k by n one. */
FW_FUNCTION_ uint64_t fw_flops_matrix_product(fw_type type, int64_t m, int64_t n, int64_t k)
    FW_OR_(0)

/* clang-format on */

#ifdef FLOPWATCH_DISABLE
#pragma GCC diagnostic pop
#else

    /* For the macros. `site`, unless it is NULL, remembers the name from the first call. */
    FW_FUNCTION_ void fw_begin_at(fw_region *region, const void **site, int level,
                                  const char *group, const char *name);
FW_FUNCTION_ extern uint32_t fw_recorded_categories;

FW_INLINE_ long fw_is_recording_(uint32_t category) {
    return __builtin_expect((category & (FLOPWATCH_CATEGORIES)) &&
                                (category & (FLOPWATCH_CATEGORIES)&__atomic_load_n(
                                                &fw_recorded_categories, __ATOMIC_RELAXED)),
                            0);
}

/* A category that is masked at compile time becomes 0, which nothing records. */
#define fw_begin(region, category, ...)                                                            \
    fw_begin(region, (category) & (FLOPWATCH_CATEGORIES), __VA_ARGS__)
#define fw_add_region(category, ...) fw_add_region((category) & (FLOPWATCH_CATEGORIES), __VA_ARGS__)
#define fw_instant(category, ...) fw_instant((category) & (FLOPWATCH_CATEGORIES), __VA_ARGS__)
#define fw_event_new(category, ...) fw_event_new((category) & (FLOPWATCH_CATEGORIES), __VA_ARGS__)

#endif

#ifdef __cplusplus
}

namespace flopwatch {

#define FW_MEMBER_ __attribute__((always_inline))

/* Ends a region at the end of a block, however that is left. */
class scope {
  public:
    FW_MEMBER_ scope(fw_region &begun, uint64_t flops, uint64_t bytes)
        : region_(begun), flops_(flops), bytes_(bytes) {}
    FW_MEMBER_ ~scope() {
        FW_END(region_, flops_, bytes_);
    }
    FW_MEMBER_ void set_work(uint64_t flops, uint64_t bytes) {
        flops_ = flops;
        bytes_ = bytes;
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

  private:
    fw_region &region_;
    uint64_t flops_, bytes_;
};

/* One call of an event. */
class event_scope {
  public:
    FW_MEMBER_ explicit event_scope(fw_event *event) : event_(event), region_() {
        fw_event_begin(event_, &region_);
    }
    FW_MEMBER_ ~event_scope() {
        fw_event_end(event_, &region_);
    }
    event_scope(const event_scope &) = delete;
    event_scope &operator=(const event_scope &) = delete;

  private:
    fw_event *event_;
    fw_region region_;
};

} /* namespace flopwatch */

/* Declares `guard`, a flopwatch::scope. */
#define FW_SCOPE(guard, group, name, flops, bytes)                                                 \
    FW_SCOPE_IN(guard, FW_CATEGORY_DEFAULT, 0, group, name, flops, bytes)
#define FW_SCOPE_IN(guard, category, level, group, name, flops, bytes)                             \
    FW_BEGIN_IN(fw_region_of_##guard, category, level, group, name);                               \
    flopwatch::scope guard(fw_region_of_##guard, FW_IS_OPEN_(fw_region_of_##guard) ? (flops) : 0,  \
                           FW_IS_OPEN_(fw_region_of_##guard) ? (bytes) : 0)

#endif
#endif
