// Follows a linked file, and leaves the types of its C functions as comments in the PTX.
#include <type_traits>

namespace warplift_probe {

// A function in a namespace has no global name, and these then stand in for it.
namespace absent {
struct none;
#define WARPLIFT_ABSENT(name) extern none name;
WARPLIFT_PROBED(WARPLIFT_ABSENT)
}

template <class T, bool = std::is_enum<T>::value> struct value { using type = T; };
template <class T> struct value<T, true> : std::underlying_type<T> {};
template <class T> struct value<T &, false> { using type = T *; };
template <class T> struct value<T &&, false> { using type = T *; };

template <class Declared> __device__ __forceinline__ int say() {
    using T = typename value<Declared>::type;
    constexpr int kind = std::is_same<T, bool>::value                 ? 1
                         : std::is_integral<T>::value && sizeof(T) <= 8 ? 3 - std::is_signed<T>::value
                         : std::is_floating_point<T>::value           ? 4
                         : std::is_pointer<T>::value                  ? 5
                                                                      : 6;
    asm volatile("// warplift %0 %1 %2" ::"n"(kind), "n"(sizeof(T)), "n"(alignof(T)));
    return 0;
}

template <> __device__ __forceinline__ int say<void>() {
    asm volatile("// warplift 0 0 1");
    return 0;
}

template <class R, class... A> struct signature {
    static __device__ __forceinline__ void tell() {
        int in_order[] = {say<typename std::remove_cv<R>::type>(), say<A>()...};
        (void)in_order;
    }
};

struct unknown {
    static __device__ __forceinline__ void tell() {}
};

template <class R, class... A> __device__ signature<R, A...> of(R (*)(A...));

// So does `unknown` for one with overloads.
#define WARPLIFT_CHOOSE(name)                                                                   \
    template <class T> __device__ decltype(of((T(), &::name))) choose_##name(T);                \
    __device__ unknown choose_##name(...);

}

using namespace warplift_probe::absent;

namespace warplift_probe {

#define WARPLIFT_TELL(name)                \
    asm volatile("// warplift " #name);    \
    decltype(choose_##name(0))::tell();

WARPLIFT_PROBED(WARPLIFT_CHOOSE)

__global__ void all() { WARPLIFT_PROBED(WARPLIFT_TELL) }

}
