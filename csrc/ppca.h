/* Probabilistic PCA in closed form (Tipping and Bishop, 1999). */
#ifndef EDGEROTOR_PPCA_H
#define EDGEROTOR_PPCA_H

#include <stddef.h>

/* Fits 1 <= components <= d, and returns the variance of the noise.
 *   matrix      in: the d x d covariance; out: the principal axes as rows, strongest first,
 *               each with its largest entry positive
 *   variances   out: d variances along those axes
 *   work        2 * d doubles */
double er_ppca_fit(double *matrix, size_t d, size_t components, double *variances, double *work);

#endif
