/* AVX2 with fused multiply-add. */
#if defined(__x86_64__)
#pragma GCC target("avx2,fma")
#define TABLE er_kernels_avx2
#define NAME "avx2"
#define LANES 8
#define GROUP 2
#define SHARE_DIVISION 0
#include "kernels.inc"
#endif
