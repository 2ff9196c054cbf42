// MSL's vectors. They are structs, because clang's own differ: a cast keeps their bits, and a comparison gives -1.
#pragma once

namespace metal {

template <class T, int N> struct vec;

// Every swizzle of two lanes, and the longer ones as kernels come to need them.
#define STAND_IN_SWIZZLE(name, N, ...)                                          \
    STAND_IN_INLINE vec<T, N> get_##name() const { return {__VA_ARGS__}; }      \
    __declspec(property(get = get_##name)) vec<T, N> name;
#define STAND_IN_PAIR(a, b) STAND_IN_SWIZZLE(a##b, 2, a, b)
#define STAND_IN_PAIRS_OF_2(a) STAND_IN_PAIR(a, x) STAND_IN_PAIR(a, y)
#define STAND_IN_PAIRS_OF_3(a) STAND_IN_PAIRS_OF_2(a) STAND_IN_PAIR(a, z)
#define STAND_IN_PAIRS_OF_4(a) STAND_IN_PAIRS_OF_3(a) STAND_IN_PAIR(a, w)

#define STAND_IN_INDEXING                                                                  \
    STAND_IN_INLINE T& operator[](uint lane) { return reinterpret_cast<T*>(this)[lane]; }  \
    STAND_IN_INLINE T operator[](uint lane) const { return reinterpret_cast<const T*>(this)[lane]; }

template <class T> struct alignas(2 * sizeof(T)) vec<T, 2> {
    T x, y;

    vec() = default;
    STAND_IN_INLINE constexpr vec(T each) : x(each), y(each) {}
    STAND_IN_INLINE constexpr vec(T x, T y) : x(x), y(y) {}
    template <class U> STAND_IN_INLINE explicit constexpr vec(vec<U, 2> v) : x(T(v.x)), y(T(v.y)) {}
    STAND_IN_INDEXING
    STAND_IN_PAIRS_OF_2(x) STAND_IN_PAIRS_OF_2(y)
    STAND_IN_SWIZZLE(xyxy, 4, x, y, x, y)
};

template <class T> struct alignas(4 * sizeof(T)) vec<T, 3> {
    T x, y, z;

    vec() = default;
    STAND_IN_INLINE constexpr vec(T each) : x(each), y(each), z(each) {}
    STAND_IN_INLINE constexpr vec(T x, T y, T z) : x(x), y(y), z(z) {}
    STAND_IN_INLINE constexpr vec(vec<T, 2> a, T z) : x(a.x), y(a.y), z(z) {}
    STAND_IN_INLINE constexpr vec(T x, vec<T, 2> b) : x(x), y(b.x), z(b.y) {}
    template <class U> STAND_IN_INLINE explicit constexpr vec(vec<U, 3> v) : x(T(v.x)), y(T(v.y)), z(T(v.z)) {}
    STAND_IN_INDEXING
    STAND_IN_PAIRS_OF_3(x) STAND_IN_PAIRS_OF_3(y) STAND_IN_PAIRS_OF_3(z)
};

template <class T> struct alignas(4 * sizeof(T)) vec<T, 4> {
    T x, y, z, w;

    vec() = default;
    STAND_IN_INLINE constexpr vec(T each) : x(each), y(each), z(each), w(each) {}
    STAND_IN_INLINE constexpr vec(T x, T y, T z, T w) : x(x), y(y), z(z), w(w) {}
    STAND_IN_INLINE constexpr vec(vec<T, 2> a, vec<T, 2> b) : x(a.x), y(a.y), z(b.x), w(b.y) {}
    STAND_IN_INLINE constexpr vec(vec<T, 2> a, T z, T w) : x(a.x), y(a.y), z(z), w(w) {}
    STAND_IN_INLINE constexpr vec(T x, vec<T, 2> b, T w) : x(x), y(b.x), z(b.y), w(w) {}
    STAND_IN_INLINE constexpr vec(T x, T y, vec<T, 2> c) : x(x), y(y), z(c.x), w(c.y) {}
    STAND_IN_INLINE constexpr vec(vec<T, 3> a, T w) : x(a.x), y(a.y), z(a.z), w(w) {}
    STAND_IN_INLINE constexpr vec(T x, vec<T, 3> b) : x(x), y(b.x), z(b.y), w(b.z) {}
    template <class U>
    STAND_IN_INLINE explicit constexpr vec(vec<U, 4> v) : x(T(v.x)), y(T(v.y)), z(T(v.z)), w(T(v.w)) {}
    STAND_IN_INDEXING
    STAND_IN_PAIRS_OF_4(x) STAND_IN_PAIRS_OF_4(y) STAND_IN_PAIRS_OF_4(z) STAND_IN_PAIRS_OF_4(w)
    STAND_IN_SWIZZLE(xyz, 3, x, y, z) STAND_IN_SWIZZLE(yzw, 3, y, z, w) STAND_IN_SWIZZLE(yzwx, 4, y, z, w, x)
    STAND_IN_SWIZZLE(xxxx, 4, x, x, x, x) STAND_IN_SWIZZLE(yyyy, 4, y, y, y, y)
    STAND_IN_SWIZZLE(zzzz, 4, z, z, z, z) STAND_IN_SWIZZLE(wwww, 4, w, w, w, w)
};

// The operations are plain overloads: a scalar then converts to a vector as it does in MSL, and a precompiled header
// holds them ready. `STAND_IN_LANES_N(EACH, ...)` is a vector whose lane `l` is `EACH(l, ...)`.
#define STAND_IN_LANES_2(EACH, ...) {EACH(x, __VA_ARGS__), EACH(y, __VA_ARGS__)}
#define STAND_IN_LANES_3(EACH, ...) {EACH(x, __VA_ARGS__), EACH(y, __VA_ARGS__), EACH(z, __VA_ARGS__)}
#define STAND_IN_LANES_4(EACH, ...) \
    {EACH(x, __VA_ARGS__), EACH(y, __VA_ARGS__), EACH(z, __VA_ARGS__), EACH(w, __VA_ARGS__)}
#define STAND_IN_LANE_INFIX(l, Result, op) Result(a.l op b.l)
#define STAND_IN_LANE_OF_1(l, function) function(a.l)
#define STAND_IN_LANE_OF_2(l, function) function(a.l, b.l)
#define STAND_IN_LANE_OF_3(l, function) function(a.l, b.l, c.l)
#define STAND_IN_LANE_EXTRACT(l, function) function(a.l, first, count)
#define STAND_IN_LANE_INSERT(l, function) function(a.l, b.l, first, count)

#define STAND_IN_INFIX(N, Result, A, op, B)                                    \
    STAND_IN_INLINE vec<Result, N> operator op(vec<A, N> a, vec<B, N> b) {     \
        return STAND_IN_LANES_##N(STAND_IN_LANE_INFIX, Result, op);            \
    }
#define STAND_IN_OPERATOR(N, T, op) STAND_IN_INFIX(N, T, T, op, T)
#define STAND_IN_COMPARISON(N, T, op) STAND_IN_INFIX(N, bool, T, op, T)
#define STAND_IN_PREFIX(N, T, op) \
    STAND_IN_INLINE vec<T, N> operator op(vec<T, N> a) { return STAND_IN_LANES_##N(STAND_IN_LANE_OF_1, op); }
#define STAND_IN_FUNCTION(N, T, function, EACH, ...) \
    STAND_IN_INLINE vec<T, N> function(__VA_ARGS__) { return STAND_IN_LANES_##N(STAND_IN_LANE_##EACH, function); }

#define STAND_IN_ANY_VECTOR(N, T, name)                         \
    using name##N = vec<T, N>;                                  \
    STAND_IN_COMPARISON(N, T, ==) STAND_IN_COMPARISON(N, T, !=) \
    STAND_IN_FUNCTION(N, T, select, OF_3, name##N a, name##N b, vec<bool, N> c)

#define STAND_IN_NUMBER_VECTOR(N, T, name)                                                \
    STAND_IN_ANY_VECTOR(N, T, name)                                                       \
    STAND_IN_OPERATOR(N, T, +) STAND_IN_OPERATOR(N, T, -) STAND_IN_PREFIX(N, T, -)        \
    STAND_IN_OPERATOR(N, T, *) STAND_IN_OPERATOR(N, T, /)                                 \
    STAND_IN_COMPARISON(N, T, <) STAND_IN_COMPARISON(N, T, <=)                            \
    STAND_IN_COMPARISON(N, T, >) STAND_IN_COMPARISON(N, T, >=)                            \
    STAND_IN_FUNCTION(N, T, min, OF_2, name##N a, name##N b)                              \
    STAND_IN_FUNCTION(N, T, max, OF_2, name##N a, name##N b)                              \
    STAND_IN_FUNCTION(N, T, clamp, OF_3, name##N a, name##N b, name##N c)                 \
    STAND_IN_INLINE void operator-=(name##N& a, name##N b) { a = a - b; }

#define STAND_IN_INTEGER_VECTOR(N, T)                                                                          \
    STAND_IN_NUMBER_VECTOR(N, T, T)                                                                            \
    STAND_IN_OPERATOR(N, T, %) STAND_IN_INFIX(N, T, T, <<, uint) STAND_IN_INFIX(N, T, T, >>, uint)             \
    STAND_IN_OPERATOR(N, T, &) STAND_IN_OPERATOR(N, T, |) STAND_IN_OPERATOR(N, T, ^) STAND_IN_PREFIX(N, T, ~)  \
    STAND_IN_FUNCTION(N, T, abs, OF_1, T##N a) STAND_IN_FUNCTION(N, T, popcount, OF_1, T##N a)                 \
    STAND_IN_FUNCTION(N, T, clz, OF_1, T##N a) STAND_IN_FUNCTION(N, T, ctz, OF_1, T##N a)                      \
    STAND_IN_FUNCTION(N, T, reverse_bits, OF_1, T##N a)                                                        \
    STAND_IN_FUNCTION(N, T, extract_bits, EXTRACT, T##N a, uint first, uint count)                             \
    STAND_IN_FUNCTION(N, T, insert_bits, INSERT, T##N a, T##N b, uint first, uint count)

#define STAND_IN_VECTORS(N)                                                                       \
    using half##N = vec<half, N>;                                                                 \
    STAND_IN_INTEGER_VECTOR(N, uint)                                                              \
    STAND_IN_INTEGER_VECTOR(N, int)                                                               \
    STAND_IN_NUMBER_VECTOR(N, Float, float) STAND_IN_FUNCTION(N, Float, sqrt, OF_1, float##N a)   \
    STAND_IN_ANY_VECTOR(N, bool, bool) STAND_IN_PREFIX(N, bool, !)                                \
    STAND_IN_OPERATOR(N, bool, &) STAND_IN_OPERATOR(N, bool, |)                                   \
    STAND_IN_OPERATOR(N, bool, &&) STAND_IN_OPERATOR(N, bool, ||)

STAND_IN_VECTORS(2)
STAND_IN_VECTORS(3)
STAND_IN_VECTORS(4)

STAND_IN_INLINE bool all(bool2 a) { return a.x & a.y; }
STAND_IN_INLINE bool all(bool3 a) { return a.x & a.y & a.z; }
STAND_IN_INLINE bool all(bool4 a) { return a.x & a.y & a.z & a.w; }
STAND_IN_INLINE bool any(bool2 a) { return a.x | a.y; }
STAND_IN_INLINE bool any(bool3 a) { return a.x | a.y | a.z; }
STAND_IN_INLINE bool any(bool4 a) { return a.x | a.y | a.z | a.w; }

}
