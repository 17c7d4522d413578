/* One sweep of VMD on the DCT of a signal; docs/methods.md derives it.
 *
 * A mode's new centre is not needed until the next sweep, so GROUP modes can be updated in one
 * pass over the spectrum, with the residual in a register between them. */

typedef struct {
    double power[ER_MAX_MODES];  /* sum of u^2 */
    double moment[ER_MAX_MODES]; /* sum of u^2 bin */
    double change;
} sweep_sums;

INLINE vec divisor_at(vec bins, float centre, float width2)
{
    return (bins - centre) * (bins - centre) + width2;
}

INLINE vec gain_at(vec bins, int k, const int size, const float *centres, float width2)
{
    const vec divisor = divisor_at(bins, centres[k], width2);
    if (!SHARE_DIVISION || (k ^ 1) >= size) return width2 / divisor;
    /* 1/a = b/ab and 1/b = a/ab: the compiler sees that two modes need the same quotient. */
    const vec partner = divisor_at(bins, centres[k ^ 1], width2);
    return width2 / (divisor * partner) * partner;
}

INLINE void sweep_group(er_modes *state, size_t first, const int size, size_t from, size_t to,
                        const bool measure, sweep_sums *sums)
{
    float *const residual = state->residual;
    const float width2 = state->width2;
    float *rows[GROUP], centres[GROUP];
    vec power[GROUP], running[GROUP], gain[GROUP], change[2] = {{0}};
    UNROLL for (int k = 0; k < size; k++) {
        rows[k] = state->modes + (first + k) * state->stride;
        centres[k] = (float)state->centres[first + k];
        power[k] = running[k] = (vec){0};
    }

    /* Gains are worked out one vector ahead, which hides the division's latency. The pass runs
     * downward, so that the sum of the running power weighs each vector by its place above `from`:
     * the first moment, for one addition, and with all its digits at the low bins where shafts are. */
    vec bins = lane_numbers() + (float)(to - LANES);
    UNROLL for (int k = 0; k < size; k++) gain[k] = gain_at(bins, k, size, centres, width2);
    for (size_t i = to; i > from;) {
        i -= LANES;
        bins -= LANES;
        vec rest = load(residual + i);
        UNROLL for (int k = 0; k < size; k++) {
            const vec old = load(rows[k] + i), target = rest + old, mode = target * gain[k];
            gain[k] = gain_at(bins, k, size, centres, width2);
            rest = target - mode;
            store(rows[k] + i, mode);
            running[k] += power[k];
            power[k] += mode * mode;
            if (measure) change[k % 2] += (mode - old) * (mode - old);
        }
        store(residual + i, rest);
    }

    UNROLL for (int k = 0; k < size; k++) {
        const double sum = total(power[k]);
        sums->power[first + k] += sum;
        sums->moment[first + k] += sum * from + total(running[k] * LANES + power[k] * lane_numbers());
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
        /* An empty mode stays where it is. */
        if (sums.power[k] > 0) state->centres[k] = sums.moment[k] / sums.power[k];
    }
    return sums.change;
}

static double sweep(er_modes *state, bool measure)
{
    return measure ? sweep_as(state, true) : sweep_as(state, false);
}
