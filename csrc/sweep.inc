/* One sweep of VMD on the DCT of a signal; docs/methods.md derives it.
 *
 * A mode's new centre is not needed until the next sweep, so GROUP modes can be updated in one
 * pass over the spectrum, with the residual in a register between them. */

typedef struct {
    double power[ER_MAX_MODES];  /* sum of u^2 */
    double moment[ER_MAX_MODES]; /* sum of u^2 (bin - centre): small, so it keeps its digits */
    double change;
} sweep_sums;

/* Mode k's distance from `bins`, and its gain there. */
INLINE void prepare_gain(int k, const int size, vec bins, const float *centres, float width2,
                         vec *offset, vec *gain)
{
    offset[k] = bins - centres[k];
    vec numerator = (vec){0} + width2, divisor = offset[k] * offset[k] + width2;
    if (SHARE_DIVISION && (k ^ 1) < size) {
        /* 1/a = b/ab and 1/b = a/ab: the compiler sees that two modes need the same quotient. */
        const vec distance = bins - centres[k ^ 1], partner = distance * distance + width2;
        gain[k] = numerator / (divisor * partner) * partner;
    } else {
        gain[k] = numerator / divisor;
    }
}

INLINE void sweep_group(er_modes *state, size_t first, const int size, size_t from, size_t to,
                        const bool measure, sweep_sums *sums)
{
    float *const residual = state->residual;
    const float width2 = state->width2;
    float *rows[GROUP], centres[GROUP];
    vec power[GROUP], moment[GROUP], offset[GROUP], gain[GROUP], change[2] = {{0}};
    UNROLL for (int k = 0; k < size; k++) {
        rows[k] = state->modes + (first + k) * state->stride;
        centres[k] = (float)state->centres[first + k];
        power[k] = moment[k] = (vec){0};
    }

    /* Gains are worked out one vector ahead, which hides the division's latency. */
    vec bins = lane_numbers() + (float)from;
    UNROLL for (int k = 0; k < size; k++) prepare_gain(k, size, bins, centres, width2, offset, gain);
    for (size_t i = from; i < to; i += LANES) {
        vec rest = load(residual + i);
        bins += LANES;
        UNROLL for (int k = 0; k < size; k++) {
            const vec old = load(rows[k] + i), target = rest + old, mode = target * gain[k];
            const vec square = mode * mode;
            rest = target - mode;
            store(rows[k] + i, mode);
            power[k] += square;
            moment[k] += square * offset[k];
            if (measure) change[k % 2] += (mode - old) * (mode - old);
            prepare_gain(k, size, bins, centres, width2, offset, gain);
        }
        store(residual + i, rest);
    }

    UNROLL for (int k = 0; k < size; k++) {
        sums->power[first + k] += total(power[k]);
        sums->moment[first + k] += total(moment[k]);
    }
    if (measure) sums->change += total(change[0] + change[1]);
}

INLINE double sweep_as(er_modes *state, const bool measure)
{
    const size_t count = state->count;
    sweep_sums sums;
    sums.change = 0;
    for (size_t k = 0; k < count; k++) sums.power[k] = sums.moment[k] = 0;

    for (size_t from = 0; from < state->span; from += SUM_BLOCK) {
        const size_t to = smaller(from + SUM_BLOCK, state->span);
        size_t k = 0;
        for (; k + GROUP <= count; k += GROUP) sweep_group(state, k, GROUP, from, to, measure, &sums);
        for (; k + 2 <= count; k += 2) sweep_group(state, k, 2, from, to, measure, &sums);
        if (k < count) sweep_group(state, k, 1, from, to, measure, &sums);
    }

    for (size_t k = 0; k < count; k++) {
        state->powers[k] = sums.power[k];
        /* The offsets were taken from the centre as a float. An empty mode stays where it is. */
        if (sums.power[k] > 0) state->centres[k] = (float)state->centres[k] + sums.moment[k] / sums.power[k];
    }
    return sums.change;
}

static double sweep(er_modes *state, bool measure)
{
    return measure ? sweep_as(state, true) : sweep_as(state, false);
}
