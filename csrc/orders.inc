/* The inner loops of order analysis. */

static void harmonic(er_rows rows, const float *turn, float *basis, double *sums)
{
    const size_t n = rows.n;
    const float *turn_im = turn + n;
    float *basis_im = basis + n;
    for (size_t i = 0; i < n; i++) {
        const float re = basis[i], im = basis_im[i];
        basis[i] = re * turn[i] - im * turn_im[i];
        basis_im[i] = re * turn_im[i] + im * turn[i];
    }
    for (size_t top = 0; top < rows.count; top += TILE) {
        const float *left[TILE], *right[TILE] = {basis, basis_im, basis_im};
        for (size_t a = 0; a < TILE; a++) left[a] = rows.data + smaller(top + a, rows.count - 1) * rows.stride;
        double dots[TILE][TILE] = {{0}};
        dot_tile(left, right, n, dots);
        for (size_t row = top; row < smaller(top + TILE, rows.count); row++) {
            sums[2 * row] = dots[row - top][0];
            sums[2 * row + 1] = dots[row - top][1];
        }
    }
}

static void envelope(const float *x, size_t blocks, size_t block, float *out)
{
    for (size_t b = 0; b < blocks; b++, x += block) {
        vec sums = {0};
        size_t i = 0;
        for (; i + LANES <= block; i += LANES) {
            const vec middle = load(x + i + 1), bend = (load(x + i) - middle) + (load(x + i + 2) - middle);
            sums += bend * bend;
        }
        float sum = total(sums);
        for (; i < block; i++) {
            const float bend = (x[i] - x[i + 1]) + (x[i + 2] - x[i + 1]);
            sum += bend * bend;
        }
        out[b] = sum / block;
    }
}
