/* The eigenproblem is solved here because it is tiny and sits inside the denoising loop: for ten
 * modes, the call into LAPACK alone would cost more than the rest of the window. The method is
 * Householder reduction, then implicit QR steps (Golub and Van Loan, sections 8.3.1 to 8.3.3). */
#include "ppca.h"

#include <float.h>
#include <math.h>

static double dot(const double *a, const double *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

/* Reduces `a` to the tridiagonal (diagonal, beside). Row k keeps the vector v of the reflection
 * I - v v' that cleared it. */
static void reduce(double *a, size_t d, double *diagonal, double *beside, double *w)
{
    for (size_t k = 0; k + 1 < d; k++) {
        double *v = a + k * d + k + 1, *corner = v + d;
        const size_t m = d - k - 1;
        const double norm = copysign(sqrt(dot(v, v, m)), v[0]);
        diagonal[k] = a[k * d + k];
        beside[k] = -norm;
        v[0] += norm;
        const double unit = norm * v[0] > DBL_MIN ? 1 / sqrt(norm * v[0]) : 0;
        for (size_t i = 0; i < m; i++) v[i] *= unit;

        for (size_t i = 0; i < m; i++) w[i] = dot(corner + i * d, v, m);
        const double along = dot(w, v, m) / 2;
        for (size_t i = 0; i < m; i++) w[i] -= along * v[i];
        for (size_t i = 0; i < m; i++) {
            for (size_t j = 0; j < m; j++) corner[i * d + j] -= v[i] * w[j] + w[i] * v[j];
        }
    }
    diagonal[d - 1] = a[d * d - 1];
}

/* Multiplies the stored reflections out, in place, into the rows of the tridiagonal's basis. */
static void unfold(double *a, size_t d)
{
    a[d * d - 1] = 1;
    for (size_t k = d - 1; k-- > 0;) {
        double *v = a + k * d + k + 1, *corner = v + d;
        const size_t m = d - k - 1;
        for (size_t i = 0; i < m; i++) {
            double *row = corner + i * d;
            const double along = dot(row, v, m);
            for (size_t j = 0; j < m; j++) row[j] -= along * v[j];
            row[-1] = 0;
        }
        for (size_t j = 0; j < m; j++) v[j] = 0;
        v[-1] = 1;
    }
}

/* One QR step with Wilkinson's shift on rows first..last, which also turns the axes. */
static void qr_step(double *axes, size_t d, double *diagonal, double *beside, size_t first, size_t last)
{
    const double half = (diagonal[last - 1] - diagonal[last]) / 2, link2 = beside[last - 1] * beside[last - 1];
    const double shift = diagonal[last] - link2 / (half + copysign(sqrt(half * half + link2), half));
    double x = diagonal[first] - shift, bulge = beside[first];
    for (size_t k = first; k < last; k++) {
        const double length = sqrt(x * x + bulge * bulge);
        const double c = length > 0 ? x / length : 1, s = length > 0 ? bulge / length : 0;
        if (k > first) beside[k - 1] = length;
        const double gap = diagonal[k + 1] - diagonal[k], turned = s * gap + 2 * c * beside[k];
        diagonal[k] += s * turned;
        diagonal[k + 1] -= s * turned;
        x = beside[k] = c * turned - beside[k];
        if (k + 1 < last) {
            bulge = s * beside[k + 1];
            beside[k + 1] *= c;
        }
        for (double *upper = axes + k * d, *end = upper + d; upper < end; upper++) {
            const double above = upper[0], below = upper[d];
            upper[0] = c * above + s * below;
            upper[d] = c * below - s * above;
        }
    }
}

static void diagonalise(double *axes, size_t d, double *diagonal, double *beside, double negligible)
{
    /* Convergence is cubic; the budget only ends the loop on input that is not finite. */
    size_t last = d - 1, budget = 30 * d;
    while (last > 0 && budget > 0) {
        size_t first = last;
        while (first > 0 && fabs(beside[first - 1]) > negligible) first--;
        if (first == last) {
            last--;
        } else {
            qr_step(axes, d, diagonal, beside, first, last);
            budget--;
        }
    }
}

static void swap(double *a, double *b)
{
    const double held = *a;
    *a = *b;
    *b = held;
}

static void put_in_order(double *axes, size_t d, double *variances)
{
    for (size_t k = 0; k < d; k++) {
        size_t best = k, largest = 0;
        for (size_t i = k + 1; i < d; i++) best = variances[i] > variances[best] ? i : best;
        double *axis = axes + k * d;
        swap(variances + k, variances + best);
        for (size_t j = 0; j < d; j++) swap(axis + j, axes + best * d + j);
        for (size_t j = 1; j < d; j++) largest = fabs(axis[j]) > fabs(axis[largest]) ? j : largest;
        const double sign = copysign(1, axis[largest]);
        for (size_t j = 0; j < d; j++) axis[j] *= sign;
        if (variances[k] < 0) variances[k] = 0;
    }
}

double er_ppca_fit(double *matrix, size_t d, size_t components, double *variances, double *work)
{
    double trace = 0, dropped = 0;
    for (size_t k = 0; k < d; k++) trace += matrix[k * d + k];
    reduce(matrix, d, variances, work, work + d);
    unfold(matrix, d);
    /* The covariance was summed in float, so digits far below its precision are noise. */
    diagonalise(matrix, d, variances, work, 1e-3 * FLT_EPSILON * trace);
    put_in_order(matrix, d, variances);
    for (size_t k = components; k < d; k++) dropped += variances[k];
    return components < d ? dropped / (d - components) : 0;
}
