// Atomics and barriers. A dispatch runs on one CPU thread, so no atomic is ever contended.
#pragma once

namespace metal {

struct atomic_uint {
    uint value;
};

enum memory_order { memory_order_relaxed };

// They are the compiler's own atomics all the same, as it may move a plain load where it may not move one of these.
STAND_IN_INLINE uint atomic_load_explicit(const atomic_uint* atomic, memory_order) {
    return __atomic_load_n(&atomic->value, __ATOMIC_RELAXED);
}

STAND_IN_INLINE void atomic_store_explicit(atomic_uint* atomic, uint value, memory_order) {
    __atomic_store_n(&atomic->value, value, __ATOMIC_RELAXED);
}

#define STAND_IN_ATOMIC(name, built_in)                                                            \
    STAND_IN_INLINE uint atomic_##name##_explicit(atomic_uint* atomic, uint value, memory_order) { \
        return __atomic_##built_in(&atomic->value, value, __ATOMIC_RELAXED);                       \
    }
STAND_IN_ATOMIC(exchange, exchange_n)
STAND_IN_ATOMIC(fetch_add, fetch_add)
STAND_IN_ATOMIC(fetch_sub, fetch_sub)
STAND_IN_ATOMIC(fetch_and, fetch_and)
STAND_IN_ATOMIC(fetch_or, fetch_or)
STAND_IN_ATOMIC(fetch_xor, fetch_xor)
STAND_IN_ATOMIC(fetch_min, fetch_min)
STAND_IN_ATOMIC(fetch_max, fetch_max)

enum class mem_flags { mem_none, mem_device, mem_threadgroup };

// The line tells the host whether all threads wait at the same barrier.
STAND_IN_INLINE void threadgroup_barrier(mem_flags, int line = __builtin_LINE()) { stand_in::barrier(line); }

}
