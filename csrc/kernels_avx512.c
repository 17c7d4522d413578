/* AVX-512 where a division takes 11 cycles, as on Intel's cores. */
#if defined(__x86_64__)
#pragma GCC target("avx512f,fma,prefer-vector-width=512")
#define TABLE er_kernels_avx512
#define NAME "avx512"
#define LANES 16
#define GROUP 5
#define SHARE_DIVISION 1
#include "kernels.inc"
#endif
