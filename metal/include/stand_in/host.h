// What passes between a kernel and the Rust code that runs it. `src/grid.rs` has the other side of each struct.
#pragma once

static_assert(sizeof(1.0) == 4, "MSL has no double; compile with --config=msl.cfg");

// A GPU's compiler inlines everything, and so can fuse and reorder across functions. The sanitizer has no use for that.
#ifdef STAND_IN_CHECKED
#define STAND_IN_INLINE inline
#define STAND_IN_BEGIN_KERNEL namespace {
#define STAND_IN_END_KERNEL }
#else
#define STAND_IN_INLINE inline __attribute__((always_inline))
#define STAND_IN_BEGIN_KERNEL \
    namespace {               \
    _Pragma("clang attribute push (__attribute__((always_inline)), apply_to = function)")
#define STAND_IN_END_KERNEL _Pragma("clang attribute pop") }
#endif

namespace stand_in {

struct Host {
    // Returns once every thread of the workgroup has reached a barrier.
    void (*barrier)(int line);
    // These give what the simulated GPU would, which need not be the right answer.
    float (*quotient)(float dividend, float divisor);
    float (*root)(float square);
    float (*zero)(float right);
    // Makes the submission fail.
    void (*report)(const char* fault);
};

// One thread's view of a dispatch.
struct Invocation {
    void* const* buffers;
    void* workgroup_memory;
    unsigned group[3];
    unsigned groups[3];
    unsigned index;
    unsigned threads[3];
    // The value of x86's MXCSR register, which says how floats round and whether subnormals are flushed.
    unsigned float_control;
};

// Only in `entry.h`, so that checking syntax needs no particular processor.
void barrier(int line);
float quotient(float dividend, float divisor) __attribute__((const));
float root(float square) __attribute__((const));
float zero(float right);
void report(const char* fault);

// For what the specification leaves undefined.
STAND_IN_INLINE void require(bool holds, const char* fault) {
#ifdef STAND_IN_CHECKED
    if (!holds) report(fault);
#endif
}

}
