#include "vmd.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ppca.h"

/* The squared change that rounding alone causes in a spectrum whose peak is one. */
static const double ROUNDING = 2.0 * FLT_EPSILON * FLT_EPSILON;

static size_t span_of(size_t n) { return (n + ER_PAD - 1) / ER_PAD * ER_PAD; }

size_t er_stride(size_t n)
{
    /* Rows a power of two apart would compete for the same cache sets. */
    return span_of(n) + 5 * ER_PAD;
}

static er_rows rows_of(float *data, size_t count, const er_modes *state)
{
    return (er_rows){data, count, state->span, state->stride};
}

/* Empties the modes and puts the spectrum in the residual, scaled to a peak of one so that squares
 * neither overflow nor vanish. Returns the factor that undoes the scaling. */
static float begin(const er_kernels *kernels, const er_vmd_options *options, const float *spectrum,
                   size_t n, float *modes, float *residual, er_modes *state)
{
    state->modes = modes;
    state->residual = residual;
    state->count = options->modes;
    state->span = span_of(n);
    state->stride = er_stride(n);
    state->width2 = (float)(4.0 * n * n / options->alpha);
    memset(modes, 0, state->count * state->stride * sizeof *modes);
    memset(residual + n, 0, (state->span - n) * sizeof *residual);

    const float peak = kernels->peak(spectrum, n), size = peak < FLT_MIN ? 1 : peak;
    kernels->scale(spectrum, n, 1 / size, residual);
    return size;
}

/* Dual ascent. The residual holds f - sum(u) - lambda/2, and `half_multiplier` holds lambda/2. */
static void ascend(er_modes *state, float *half_multiplier, double tau)
{
    for (size_t i = 0; i < state->span; i++) {
        const float step = (float)(tau / 2) * (state->residual[i] + half_multiplier[i]);
        half_multiplier[i] -= step;
        state->residual[i] += step;
    }
}

er_vmd_outcome er_vmd(const er_kernels *kernels, const er_vmd_options *options, const float *spectrum,
                      size_t n, double *centres, float *modes, float *scratch)
{
    er_modes state;
    const float size = begin(kernels, options, spectrum, n, modes, scratch, &state);
    float *half_multiplier = scratch + state.stride;
    if (options->tau > 0) memset(half_multiplier, 0, state.span * sizeof *half_multiplier);
    for (size_t k = 0; k < state.count; k++) state.centres[k] = centres[k] * 2 * n;

    /* The tolerance is relative to the energy without the offset, which could dwarf the rest. */
    const bool measure = options->tolerance > 0;
    double energy = 0;
    if (measure) kernels->gram((er_rows){state.residual + 1, 1, n - 1, 0}, &energy);

    er_vmd_outcome outcome = {0, false};
    while (outcome.sweeps < options->max_sweeps && !outcome.converged) {
        if (options->fixed_dc) state.centres[0] = 0;
        const double change = kernels->sweep(&state, measure);
        if (options->tau > 0) ascend(&state, half_multiplier, options->tau);
        outcome.sweeps++;
        outcome.converged = measure && change <= fmax(options->tolerance * energy, ROUNDING);
    }

    for (size_t k = 0; k < state.count; k++) centres[k] = state.centres[k] / (2 * n);
    if (options->fixed_dc) centres[0] = 0;
    kernels->scale(modes, state.count * state.stride, size, modes);
    return outcome;
}

static size_t strongest(const er_modes *state)
{
    size_t best = 0;
    for (size_t k = 1; k < state->count; k++) {
        if (state->powers[k] > state->powers[best]) best = k;
    }
    return best;
}

void er_denoise(const er_kernels *kernels, const er_vmd_options *options, float *spectrum, size_t n,
                float *scratch)
{
    er_modes state;
    const size_t count = options->modes, stride = er_stride(n);
    const float size = begin(kernels, options, spectrum, n, scratch + 2 * stride, scratch, &state);
    for (size_t k = 0; k < count; k++) state.centres[k] = (double)n * k / count;

    /* Modes barely overlap, so the output is all but the strongest of them. Once that has settled,
     * further sweeps only move modes that PPCA drops. */
    float *previous = memset(scratch + stride, 0, state.span * sizeof *scratch);
    for (int sweep = 0; sweep < options->max_sweeps; sweep++) {
        kernels->sweep(&state, false);
        const size_t leader = strongest(&state);
        const double change = kernels->replace(state.modes + leader * stride, state.span, previous);
        if (change < options->tolerance * state.powers[leader] || state.powers[leader] == 0) break;
    }

    /* By Parseval, the coefficients have the covariance of the modes in time, up to a factor. */
    double covariance[ER_MAX_MODES * ER_MAX_MODES], variances[ER_MAX_MODES], work[2 * ER_MAX_MODES];
    kernels->gram(rows_of(state.modes, count, &state), covariance);
    const size_t components = count > 2 ? 2 : 1;
    const double noise = er_ppca_fit(covariance, count, components, variances, work);

    /* The component's expected part of each mode, summed over the modes. The axis appears twice,
     * so its arbitrary sign cancels. */
    const double *axis = covariance;
    double share = 0, weights[ER_MAX_MODES];
    for (size_t k = 0; k < count; k++) share += axis[k];
    const double kept = variances[0] > 0 ? 1 - noise / variances[0] : 0;
    for (size_t k = 0; k < count; k++) weights[k] = size * kept * share * axis[k];
    kernels->mix((er_rows){state.modes, count, n, stride}, weights, 0, spectrum);
}
