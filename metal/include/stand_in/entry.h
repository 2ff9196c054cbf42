// What a kernel needs to be run rather than only parsed. It is for x86-64.
#include <metal_stdlib>

#pragma push_macro("float")
#undef float

// The loader fills it in.
extern "C" __attribute__((visibility("default"))) stand_in::Host stand_in_host;
stand_in::Host stand_in_host;

namespace stand_in {

// Rounds to nearest and keeps subnormals. Rust code must never run under anything else.
constexpr unsigned HOST_FLOAT_CONTROL = 0x1f80;

struct FloatControl {
    unsigned before = __builtin_ia32_stmxcsr();
    explicit FloatControl(unsigned control) { __builtin_ia32_ldmxcsr(control); }
    ~FloatControl() { __builtin_ia32_ldmxcsr(before); }
};

template <class Function, class... Arguments>
__attribute__((noinline)) auto call_host(Function function, Arguments... arguments) {
    FloatControl control(HOST_FLOAT_CONTROL);
    return function(arguments...);
}

inline void barrier(int line) { call_host(stand_in_host.barrier, line); }
inline float quotient(float dividend, float divisor) { return call_host(stand_in_host.quotient, dividend, divisor); }
inline float root(float square) { return call_host(stand_in_host.root, square); }
inline float zero(float right) { return call_host(stand_in_host.zero, right); }
inline void report(const char* fault) { call_host(stand_in_host.report, fault); }

// Becomes whichever reference a kernel's parameter is.
struct Memory {
    void* address;
    template <class T> operator T&() const { return *static_cast<T*>(address); }
};

// A function for each attribute that a kernel's parameter may have.
inline Memory buffer(const Invocation& at, unsigned slot) { return {at.buffers[slot]}; }
inline unsigned thread_index_in_threadgroup(const Invocation& at) { return at.index; }
inline metal::uint3 threadgroups_per_grid(const Invocation& at) { return {at.groups[0], at.groups[1], at.groups[2]}; }

inline metal::uint3 threadgroup_position_in_grid(const Invocation& at) {
    return {at.group[0], at.group[1], at.group[2]};
}

inline metal::uint3 thread_position_in_threadgroup(const Invocation& at) {
    return {at.index % at.threads[0], at.index / at.threads[0] % at.threads[1], at.index / at.threads[0] / at.threads[1]};
}

inline metal::uint3 thread_position_in_grid(const Invocation& at) {
    metal::uint3 threads = {at.threads[0], at.threads[1], at.threads[2]};
    return threadgroup_position_in_grid(at) * threads + thread_position_in_threadgroup(at);
}

// Written for each kernel. Were it inlined, its arithmetic could move past the change of `FloatControl`.
__attribute__((noinline)) void call_kernel(const Invocation& at);

}

extern "C" __attribute__((visibility("default"))) void stand_in_run(const stand_in::Invocation* at) {
    stand_in::FloatControl control(at->float_control);
    stand_in::call_kernel(*at);
}

// The sanitizer calls these. They stand in for its runtime, so that a finding fails one submission, not the process.
#ifdef STAND_IN_CHECKED
#define STAND_IN_FINDING(name) \
    extern "C" void __ubsan_handle_##name##_minimal() { stand_in::report("undefined behaviour: " #name); }
STAND_IN_FINDING(add_overflow)
STAND_IN_FINDING(sub_overflow)
STAND_IN_FINDING(mul_overflow)
STAND_IN_FINDING(negate_overflow)
STAND_IN_FINDING(divrem_overflow)
STAND_IN_FINDING(shift_out_of_bounds)
STAND_IN_FINDING(float_cast_overflow)
STAND_IN_FINDING(load_invalid_value)
STAND_IN_FINDING(type_mismatch)
STAND_IN_FINDING(pointer_overflow)
STAND_IN_FINDING(invalid_builtin)
STAND_IN_FINDING(missing_return)
STAND_IN_FINDING(builtin_unreachable)
#endif

#pragma pop_macro("float")
