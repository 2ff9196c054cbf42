// Atomics and barriers. A dispatch runs on one CPU thread, so no atomic is ever contended.
#pragma once

namespace metal {

struct atomic_uint {
    uint value;
};

enum memory_order { memory_order_relaxed };

STAND_IN_INLINE uint atomic_load_explicit(const atomic_uint* atomic, memory_order) { return atomic->value; }
STAND_IN_INLINE void atomic_store_explicit(atomic_uint* atomic, uint value, memory_order) { atomic->value = value; }

#define STAND_IN_ATOMIC(name, updated)                                                            \
    STAND_IN_INLINE uint atomic_##name##_explicit(atomic_uint* atomic, uint value, memory_order) { \
        uint old = atomic->value;                                                                 \
        atomic->value = updated;                                                                  \
        return old;                                                                               \
    }
STAND_IN_ATOMIC(exchange, value)
STAND_IN_ATOMIC(fetch_add, old + value)
STAND_IN_ATOMIC(fetch_sub, old - value)
STAND_IN_ATOMIC(fetch_and, old & value)
STAND_IN_ATOMIC(fetch_or, old | value)
STAND_IN_ATOMIC(fetch_xor, old ^ value)
STAND_IN_ATOMIC(fetch_min, min(old, value))
STAND_IN_ATOMIC(fetch_max, max(old, value))

enum class mem_flags { mem_none, mem_device, mem_threadgroup };

// The line tells the host whether all threads wait at the same barrier.
STAND_IN_INLINE void threadgroup_barrier(mem_flags, int line = __builtin_LINE()) { stand_in::barrier(line); }

}
