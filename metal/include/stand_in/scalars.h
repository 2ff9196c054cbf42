// MSL's scalar types, and its built-in functions on them.
#pragma once

namespace metal {

using uint = unsigned;
using ushort = unsigned short;
using uchar = unsigned char;
using half = _Float16;

#if defined(STAND_IN_INEXACT) || defined(STAND_IN_CHECKED)

// Every float that is computed passes through here. Fast math leaves the sign of a zero open, and makes a program that
// gives an infinity or a NaN undefined.
STAND_IN_INLINE float computed(float value) {
#ifdef STAND_IN_CHECKED
    stand_in::require(__builtin_isfinite(value), "a float is infinite or NaN");
    if (value == 0) return stand_in::zero(value);
#endif
    return value;
}

STAND_IN_INLINE half narrowed(float value) {
    half nearest = half(value);
#ifdef STAND_IN_TRUNCATING
    if (__builtin_fabsf(nearest) > __builtin_fabsf(value)) {
        return __builtin_bit_cast(half, ushort(__builtin_bit_cast(ushort, nearest) - 1));
    }
#endif
    return nearest;
}

// A float whose operations the host can make as wrong as Metal may.
struct Float {
    float value;

    Float() = default;
    STAND_IN_INLINE constexpr Float(float value) : value(value) {}
    STAND_IN_INLINE explicit constexpr Float(int whole) : value(whole) {}
    STAND_IN_INLINE explicit constexpr Float(uint whole) : value(whole) {}
    STAND_IN_INLINE explicit Float(half narrow) : value(computed(narrow)) {}
    STAND_IN_INLINE explicit constexpr operator float() const { return value; }
    STAND_IN_INLINE explicit constexpr operator int() const { return value; }
    STAND_IN_INLINE explicit constexpr operator uint() const { return value; }
    STAND_IN_INLINE explicit operator half() const { return computed(narrowed(value)); }
};

STAND_IN_INLINE Float operator+(Float a, Float b) { return computed(a.value + b.value); }
STAND_IN_INLINE Float operator-(Float a, Float b) { return computed(a.value - b.value); }
STAND_IN_INLINE Float operator*(Float a, Float b) { return computed(a.value * b.value); }
STAND_IN_INLINE Float operator/(Float a, Float b) { return computed(stand_in::quotient(a.value, b.value)); }
STAND_IN_INLINE Float operator-(Float a) { return computed(-a.value); }
STAND_IN_INLINE bool operator==(Float a, Float b) { return a.value == b.value; }
STAND_IN_INLINE bool operator!=(Float a, Float b) { return a.value != b.value; }
STAND_IN_INLINE bool operator<(Float a, Float b) { return a.value < b.value; }
STAND_IN_INLINE bool operator<=(Float a, Float b) { return a.value <= b.value; }
STAND_IN_INLINE bool operator>(Float a, Float b) { return a.value > b.value; }
STAND_IN_INLINE bool operator>=(Float a, Float b) { return a.value >= b.value; }
STAND_IN_INLINE Float sqrt(Float a) { return computed(stand_in::root(a.value)); }
STAND_IN_INLINE Float rsqrt(Float a) { return computed(stand_in::quotient(1, __builtin_sqrtf(a.value))); }

#else

using Float = float;
STAND_IN_INLINE float computed(float value) { return value; }
STAND_IN_INLINE float sqrt(float a) { return __builtin_sqrtf(a); }
STAND_IN_INLINE float rsqrt(float a) { return 1 / __builtin_sqrtf(a); }

#endif

STAND_IN_INLINE Float min(Float a, Float b) { return computed(__builtin_fminf(float(a), float(b))); }
STAND_IN_INLINE Float max(Float a, Float b) { return computed(__builtin_fmaxf(float(a), float(b))); }
STAND_IN_INLINE Float abs(Float a) { return computed(__builtin_fabsf(float(a))); }
STAND_IN_INLINE Float floor(Float a) { return computed(__builtin_floorf(float(a))); }
STAND_IN_INLINE Float ceil(Float a) { return computed(__builtin_ceilf(float(a))); }
STAND_IN_INLINE Float trunc(Float a) { return computed(__builtin_truncf(float(a))); }
STAND_IN_INLINE Float rint(Float a) { return computed(__builtin_rintf(float(a))); }
STAND_IN_INLINE Float clamp(Float x, Float low, Float high) { return min(max(x, low), high); }
STAND_IN_INLINE Float select(Float no, Float yes, bool mask) { return mask ? yes : no; }

STAND_IN_INLINE Float fma(Float a, Float b, Float c) {
#ifdef STAND_IN_UNFUSED
    volatile float product = a * b;
    return product + c;
#else
    return computed(__builtin_fmaf(float(a), float(b), float(c)));
#endif
}

// Overloads and not templates, as in Apple's header, so that a call that mixes `int` and `uint` is as ambiguous.
#define STAND_IN_INTEGER_FUNCTIONS(T)                                                            \
    STAND_IN_INLINE T min(T a, T b) { return __builtin_elementwise_min(a, b); }                  \
    STAND_IN_INLINE T max(T a, T b) { return __builtin_elementwise_max(a, b); }                  \
    STAND_IN_INLINE T select(T no, T yes, bool mask) { return mask ? yes : no; }                 \
    STAND_IN_INLINE T clz(T a) { return __builtin_clzg(uint(a), 32); }                           \
    STAND_IN_INLINE T ctz(T a) { return __builtin_ctzg(uint(a), 32); }                           \
    STAND_IN_INLINE T popcount(T a) { return __builtin_popcount(a); }                            \
    STAND_IN_INLINE T reverse_bits(T a) { return __builtin_bitreverse32(a); }                    \
    STAND_IN_INLINE T clamp(T x, T low, T high) {                                                \
        stand_in::require(low <= high, "clamp's bounds are reversed");                           \
        return min(max(x, low), high);                                                           \
    }                                                                                            \
    STAND_IN_INLINE T extract_bits(T a, uint first, uint count) {                                \
        stand_in::require(first + count <= 32, "extract_bits reaches past the word");            \
        return count == 0 ? 0 : T(uint(a) << (32 - first - count)) >> (32 - count);              \
    }                                                                                            \
    STAND_IN_INLINE T insert_bits(T a, T field, uint first, uint count) {                        \
        stand_in::require(first + count <= 32, "insert_bits reaches past the word");             \
        return count == 0 ? a : a ^ ((a ^ uint(field) << first) & ~0u >> (32 - count) << first); \
    }
STAND_IN_INTEGER_FUNCTIONS(uint)
STAND_IN_INTEGER_FUNCTIONS(int)

STAND_IN_INLINE uint abs(uint a) { return a; }
STAND_IN_INLINE int abs(int a) { return a < 0 ? -uint(a) : a; }

STAND_IN_INLINE bool select(bool no, bool yes, bool mask) { return mask ? yes : no; }
STAND_IN_INLINE bool all(bool a) { return a; }
STAND_IN_INLINE bool any(bool a) { return a; }

}
