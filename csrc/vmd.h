/* Variational mode decomposition, and denoising by it, on the DCT-II of a signal. */
#ifndef EDGEROTOR_VMD_H
#define EDGEROTOR_VMD_H

#include "kernels.h"

typedef struct {
    size_t modes; /* 1 to ER_MAX_MODES */
    double alpha, tau, tolerance;
    int max_sweeps;
    bool fixed_dc; /* keep mode 0 at zero frequency */
} er_vmd_options;

typedef struct {
    int sweeps;
    bool converged;
} er_vmd_outcome;

/* Floats from one padded row to the next, for n coefficients. */
size_t er_stride(size_t n);

/* Splits the n finite coefficients of `spectrum` into modes.
 *   centres   in: where each mode starts; out: where it ends; in cycles a sample
 *   modes     out: options->modes padded rows
 *   scratch   two padded rows */
er_vmd_outcome er_vmd(const er_kernels *kernels, const er_vmd_options *options, const float *spectrum,
                      size_t n, double *centres, float *modes, float *scratch);

/* Replaces `spectrum`, whose signal has zero mean, by the leading PPCA component of its modes.
 * Modes start evenly spread; tau and fixed_dc are not used.
 *   scratch   options->modes + 2 padded rows */
void er_denoise(const er_kernels *kernels, const er_vmd_options *options, float *spectrum, size_t n,
                float *scratch);

#endif
