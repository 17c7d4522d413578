/* Offset removal and scaling. A probe's gap is hundreds of times its signal, so the first sample is
 * taken out in the input's own precision, where that is all but exact. Only the small remainder is
 * rounded to float, summed and centred. It also makes the mean of a constant exact. */

INLINE double sample_at(const void *x, bool is_double, size_t i)
{
    return is_double ? ((const double *)x)[i] : ((const float *)x)[i];
}

INLINE vec departures_at(const void *x, bool is_double, size_t i, double first)
{
    if (!is_double) return load((const float *)x + i) - (float)first;
    dvec samples;
    memcpy(&samples, (const double *)x + i, sizeof samples);
    return __builtin_convertvector(samples - first, vec);
}

INLINE double center_as(const void *x, bool is_double, size_t n, double factor, float *out)
{
    const double first = sample_at(x, is_double, 0);
    double sum = 0;
    size_t i = 0;
    while (i + 2 * LANES <= n) {
        vec sums[2] = {{0}};
        for (const size_t end = smaller(i + SUM_BLOCK, n); i + 2 * LANES <= end; i += 2 * LANES) {
            UNROLL for (int j = 0; j < 2; j++) {
                const vec departures = departures_at(x, is_double, i + j * LANES, first);
                store(out + i + j * LANES, departures);
                sums[j] += departures;
            }
        }
        sum += total(sums[0] + sums[1]);
    }
    for (; i < n; i++) sum += out[i] = (float)(sample_at(x, is_double, i) - first);

    const float rest = (float)(sum / n), gain = (float)factor;
    for (i = 0; i + LANES <= n; i += LANES) store(out + i, (load(out + i) - rest) * gain);
    for (; i < n; i++) out[i] = (out[i] - rest) * gain;
    return first + rest;
}

static double center(const void *x, bool is_double, size_t n, double factor, float *out)
{
    return is_double ? center_as(x, true, n, factor, out) : center_as(x, false, n, factor, out);
}
