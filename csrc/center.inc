/* Offset removal and scaling. The subtraction is in double: a probe's gap is hundreds of times its
 * signal, and rounding to float first would cost the signal eight bits. */

enum { HALF = LANES / 2 };

INLINE double sample_at(const void *x, bool is_double, size_t i)
{
    return is_double ? ((const double *)x)[i] : ((const float *)x)[i];
}

/* Lane by lane, which compilers turn into one load or one widening load. */
INLINE dvec samples_at(const void *x, bool is_double, size_t i)
{
    dvec v;
    UNROLL for (int lane = 0; lane < HALF; lane++) v[lane] = sample_at(x, is_double, i + lane);
    return v;
}

INLINE double mean_of(const void *x, bool is_double, size_t n)
{
    /* Summing differences from the first sample makes the mean of a constant exact. */
    const double first = sample_at(x, is_double, 0);
    dvec sums[4] = {{0}};
    size_t i = 0;
    for (; i + 4 * HALF <= n; i += 4 * HALF) {
        UNROLL for (int j = 0; j < 4; j++) sums[j] += samples_at(x, is_double, i + j * HALF) - first;
    }
    const dvec lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double sum = 0;
    UNROLL for (int lane = 0; lane < HALF; lane++) sum += lanes[lane];
    for (; i < n; i++) sum += sample_at(x, is_double, i) - first;
    return first + sum / n;
}

INLINE double center_as(const void *x, bool is_double, size_t n, double factor, float *out)
{
    const double mean = mean_of(x, is_double, n);
    size_t i = 0;
    for (; i + HALF <= n; i += HALF) {
        const hvec v = __builtin_convertvector((samples_at(x, is_double, i) - mean) * factor, hvec);
        memcpy(out + i, &v, sizeof v);
    }
    for (; i < n; i++) out[i] = (float)((sample_at(x, is_double, i) - mean) * factor);
    return mean;
}

static double center(const void *x, bool is_double, size_t n, double factor, float *out)
{
    return is_double ? center_as(x, true, n, factor, out) : center_as(x, false, n, factor, out);
}
