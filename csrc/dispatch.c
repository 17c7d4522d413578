/* The one list of kernel variants, which drives dispatch, the tests and the benchmarks. */
#include "kernels.h"

extern const er_kernels er_kernels_128, er_kernels_avx2, er_kernels_avx512, er_kernels_avx512_zen;

const er_kernels *er_variant(size_t index)
{
    const er_kernels *runnable[4];
    size_t count = 0;
#if defined(__x86_64__)
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f");
    if (avx512 && __builtin_cpu_is("amd")) runnable[count++] = &er_kernels_avx512_zen;
    if (avx512) runnable[count++] = &er_kernels_avx512;
    if (avx2) runnable[count++] = &er_kernels_avx2;
#endif
    runnable[count++] = &er_kernels_128;
    return index < count ? runnable[index] : NULL;
}
