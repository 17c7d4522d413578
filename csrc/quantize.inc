/* A network's input, as int8 codes with the channels last. */

INLINE vec where(ivec mask, vec chosen, vec other)
{
    return (vec)((mask & (ivec)chosen) | (~mask & (ivec)other));
}

INLINE ivec codes_of(vec x, float factor, int zero)
{
    /* Shifted to be positive, so that truncation rounds. NaN fails the first test and gives -128. */
    const vec none = {0}, shifted = x * factor + (zero + 128.5f);
    const vec raised = where(shifted > 0, shifted, none);
    return __builtin_convertvector(where(raised < 255, raised, none + 255), ivec) - 128;
}

static void quantize(er_rows rows, float factor, int zero, signed char *out)
{
    enum { RUN = 16 * LANES }; /* converted in vectors, then dealt out byte by byte */
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t from = 0; from < rows.n; from += RUN) {
            const size_t size = smaller(RUN, rows.n - from);
            const float *x = rows.data + row * rows.stride + from;
            float padded[RUN];
            if (size < RUN) x = memcpy(memset(padded, 0, sizeof padded), x, size * sizeof *x);

            int32_t codes[RUN];
            _Pragma("GCC unroll 1") for (size_t i = 0; i < size; i += LANES) {
                const ivec some = codes_of(load(x + i), factor, zero);
                memcpy(codes + i, &some, sizeof some);
            }
            signed char *to = out + from * rows.count + row;
            UNROLL for (size_t i = 0; i < size; i++) to[i * rows.count] = (signed char)codes[i];
        }
    }
}
