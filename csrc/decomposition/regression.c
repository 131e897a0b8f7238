#include "regression.h"

#include <math.h>
#include <string.h>

#include "../platform/blas.h"
#include "linalg/subspace.h"

#define SIGMAS_PER_MEDIAN 1.4826 /* of the magnitude of normal noise */
#define INLIER_VARIANCE 0.973    /* of normal noise within the cutoff */
#define MAX_ITERATIONS 12
/* The iteration stops once at most one entry in this many changes class. */
#define SAMPLE_ENTRIES_PER_CHANGE 100
#define COLUMN_ENTRIES_PER_CHANGE 12
#define LEVERAGE_TOLERANCE 0.05    /* the acceptable error in a leverage */
#define NOISE_DISCOUNT 0.6         /* on a noise estimate, which outliers inflate */
#define FINAL_NOISE_DISCOUNT 0.85  /* for a column's final fit, to reject few inliers */
#define REFIT_OUTLIER_FRACTION 0.1 /* of a column: may indicate a missed component */

/* The search among the inlier sets of a short sample. */
#define MAX_SEARCH_ENTRIES 6 /* per coefficient; up to this, outliers can mask each other */
#define MAX_RESTARTS 8
#define PRIOR_DEGREES_OF_FREEDOM 8 /* of the coefficients' t distribution */

typedef struct {
    int n, rank, known_count;
    int changes; /* of an entry's class, since the first fit */
    const double *basis, *y;
    const double *prior_deviations; /* of each entry, with r unknown */
    const double *leverages, *full_gram,
        *full_factor;             /* with all entries: h, L'L + I and its factor */
    double *gram, *factor;        /* the last two, with the inliers */
    double *inlier, *best_inlier; /* 1 or 0 for each entry */
    double *scores;               /* |residual| / deviation, or NaN */
    double *scratch, *row;
    double max_leverage; /* cap in a residual's variance */
    otd_fit out;
} regression_problem;

/* ---- Medians ---- */

/* Moves the values that pass the test to the front, without a branch, and counts them. */
static int partition(double *values, int count, double pivot, int or_equal) {
    int passed = 0;
    for (int i = 0; i < count; i++) {
        const double value = values[i];
        values[i] = values[passed];
        values[passed] = value;
        passed += or_equal ? value <= pivot : value < pivot;
    }
    return passed;
}

/* Quickselect: the value at `index` in sorted order. Reorders the values. */
static double select_nth(double *values, int count, int index) {
    for (;;) {
        const double a = values[0], b = values[count / 2], c = values[count - 1];
        const double low = a < b ? a : b, high = a < b ? b : a;
        const double pivot = c < low ? low : c > high ? high : c;
        int below = partition(values, count, pivot, 0);
        if (index < below) {
            count = below;
            continue;
        }
        if (!below && index < (below = partition(values, count, pivot, 1))) return pivot;
        values += below, count -= below, index -= below;
    }
}

/* Copies the values that are not NaN, and counts them. */
static int copy_non_nan(const double *values, int n, double *known_count) {
    int count = 0;
    for (int i = 0; i < n; i++) {
        known_count[count] = values[i];
        count += values[i] == values[i];
    }
    return count;
}

/* The noise estimated from the median score, or `min_noise` if that is within a factor of 2. */
static double estimate_noise(const regression_problem *p, double min_noise) {
    const double limit = 2 * min_noise / SIGMAS_PER_MEDIAN;
    double exceeding_count = 0;
    for (int i = 0; i < p->n; i++) exceeding_count += p->scores[i] > limit ? 1 : 0;
    if (2 * exceeding_count <= p->known_count) return min_noise;
    const int count = copy_non_nan(p->scores, p->n, p->scratch);
    return SIGMAS_PER_MEDIAN * select_nth(p->scratch, count, (count - 1) / 2) - min_noise;
}

/* ---- Least squares over the inliers ---- */

static void load_row(const regression_problem *p, int i) {
    for (int j = 0; j < p->rank; j++) p->row[j] = p->basis[(size_t)j * p->n + i];
}

/* The variance of the fit at an entry: l' (L'L + I)^-1 l, for its row l of the basis. */
static double compute_leverage(const regression_problem *p, const double *factor, int i) {
    double sum = 0;
    load_row(p, i);
    for (int j = 0; j < p->rank; j++, factor += p->rank) {
        const double solved = p->row[j] / factor[j];
        for (int k = j + 1; k < p->rank; k++) p->row[k] -= solved * factor[k];
        sum += solved * solved;
    }
    return sum;
}

/* Makes an outlier of an inlier, or the reverse. */
static void toggle_inlier(regression_problem *p, int i) {
    const double sign = (p->inlier[i] = 1 - p->inlier[i]) ? 1 : -1;
    load_row(p, i);
    for (int j = 0; j < p->rank; j++) {
        const double weight = sign * p->row[j];
        for (int k = j; k < p->rank; k++) p->gram[j * p->rank + k] += weight * p->row[k];
    }
}

/* Sets the inliers to the entries that score up to the cutoff. Returns the number of changes. */
static int classify_entries(regression_problem *p, double noise) {
    int changes = 0;
    for (int i = 0; i < p->n; i++) {
        if ((p->scores[i] <= OTD_CUTOFF * noise) == (p->inlier[i] != 0)) continue;
        toggle_inlier(p, i);
        changes++;
    }
    return changes;
}

/* Adds a ridge if rounding has left the matrix indefinite, as when outliers carried most of it. */
static void factor_gram(int rank, const double *gram, double *factor) {
    for (double ridge = 0; isfinite(ridge); ridge = 16 * ridge + 1) {
        memcpy(factor, gram, (size_t)rank * rank * sizeof(double));
        if (!otd_factor_f64(rank, factor, ridge)) return;
    }
}

/* Sets the result and the scores. An inlier's residual has a variance of 1 - h and an outlier's 1 +
 * h, so an entry's score does not depend on its class. */
static void fit_inliers(regression_problem *p) {
    const int n = p->n, rank = p->rank;
    const double *y = p->y, *inlier = p->inlier, max_leverage = p->max_leverage;
    double *fit = p->out.fit, *deviations = p->out.deviations, *scores = p->scores;
    for (int i = 0; i < n; i++) {
        const double value = y[i];
        fit[i] = inlier[i] != 0 ? value : 0;
    }
    factor_gram(rank, p->gram, p->factor);
    otd_solve_normal_f64(n, rank, p->basis, n, p->factor, fit, p->out.coefficients);
    otd_reconstruct_f64(n, rank, p->basis, n, p->out.coefficients, fit);

    double growth = 0; /* bounds the relative growth of a leverage from removing the outliers */
    for (int j = 0; j < rank * rank; j += rank + 1) {
        const double ratio = p->full_factor[j] / p->factor[j];
        if (ratio * ratio - 1 > growth) growth = ratio * ratio - 1;
    }
    for (int i = 0; i < n; i++) {
        const double h = p->leverages[i];
        deviations[i] =
            growth * h > LEVERAGE_TOLERANCE * (1 - h) ? compute_leverage(p, p->factor, i) : h;
    }
    for (int i = 0; i < n; i++) {
        const double h = deviations[i] < max_leverage ? deviations[i] : max_leverage;
        const double variance = 1 + (1 - 2 * inlier[i]) * h;
        deviations[i] = sqrt(variance > 1e-12 ? variance : 1e-12);
        scores[i] = fabs(y[i] - fit[i]) / deviations[i];
    }
}

static regression_problem create_problem(const otd_design *design) {
    const size_t n = design->n, square = (size_t)design->rank * design->rank;
    double *precomputed = design->precomputed, *work = design->work;
    return (regression_problem){
        .n = design->n,
        .rank = design->rank,
        .basis = design->basis,
        .prior_deviations = precomputed,
        .leverages = precomputed + n,
        .full_gram = precomputed + 2 * n,
        .full_factor = precomputed + 2 * n + square,
        .inlier = work,
        .best_inlier = work + n,
        .scores = work + 2 * n,
        .scratch = work + 3 * n,
        .gram = work + 4 * n,
        .factor = work + 4 * n + square,
        .row = work + 4 * n + 2 * square,
    };
}

void otd_prepare_design(const otd_design *design) {
    const regression_problem p = create_problem(design);
    double *prior_deviations = design->precomputed, *leverages = prior_deviations + p.n,
           *full_gram = leverages + p.n;
    memset(full_gram, 0, (size_t)p.rank * p.rank * sizeof(double));
    otd_add_gram_f64(p.n, p.rank, p.basis, p.n, 1, full_gram);
    for (int j = 0; j < p.rank; j++) full_gram[j * p.rank + j] += 1;
    factor_gram(p.rank, full_gram, full_gram + p.rank * p.rank);
    for (int i = 0; i < p.n; i++) {
        load_row(&p, i);
        prior_deviations[i] = sqrt(1 + otd_ddot(p.rank, p.row, p.row));
        leverages[i] = compute_leverage(&p, p.full_factor, i);
    }
}

/* ---- Choosing the inliers ---- */

/* Sets the inliers to the entries within the cutoff of their prior, and returns their noise. A
 * column has no prior deviations, and starts from its entries within one standard deviation. */
static double initialize_inliers(regression_problem *p, const double *prior_deviations,
                                 double min_noise) {
    memcpy(p->gram, p->full_gram, (size_t)p->rank * p->rank * sizeof(double));
    p->known_count = 0;
    for (int i = 0; i < p->n; i++) {
        p->scores[i] = fabs(p->y[i]) / (prior_deviations ? prior_deviations[i] : 1);
        p->inlier[i] = 1;
        p->known_count += p->y[i] == p->y[i];
    }
    const double noise = estimate_noise(p, min_noise);
    classify_entries(p, prior_deviations ? noise : noise / OTD_CUTOFF);
    return noise;
}

/* Alternates fitting and classification, and returns the noise. */
static double refine_inliers(regression_problem *p, double min_noise, int entries_per_change) {
    for (int iteration = 1;; iteration++) {
        fit_inliers(p);
        const double noise = estimate_noise(p, min_noise);
        const int changes = classify_entries(p, min_noise + NOISE_DISCOUNT * (noise - min_noise));
        p->changes += changes;
        if (changes <= p->known_count / entries_per_change || iteration == MAX_ITERATIONS)
            return noise;
    }
}

static int count_inliers(const regression_problem *p) {
    int count = 0;
    for (int i = 0; i < p->n; i++) count += p->inlier[i] != 0;
    return count;
}

static void set_inliers(regression_problem *p, const double *inlier) {
    for (int i = 0; i < p->n; i++)
        if (p->inlier[i] != inlier[i]) toggle_inlier(p, i);
}

/* ---- A sample ---- */

/* The inlier with the highest score below a limit, or -1. */
static int find_worst_inlier(const regression_problem *p, const double *scores, double limit) {
    int worst = -1;
    for (int i = 0; i < p->n; i++)
        if (p->inlier[i] && scores[i] < limit && (worst < 0 || scores[i] > scores[worst]))
            worst = i;
    return worst;
}

/* Removes the worst inlier until all are within the cutoff. Saves the inlier set if its cost, -2
 * log likelihood, is the lowest so far. */
static void eliminate_outliers(regression_problem *p, double *min_cost) {
    for (;;) {
        fit_inliers(p);
        const int worst = find_worst_inlier(p, p->scores, INFINITY);
        if (worst < 0 || p->scores[worst] <= OTD_CUTOFF) break;
        toggle_inlier(p, worst);
    }
    /* The prior on the coefficients is Student's t, which has heavier tails than a normal. */
    const double size = otd_ddot(p->rank, p->out.coefficients, p->out.coefficients);
    double cost = (PRIOR_DEGREES_OF_FREEDOM + p->rank) * log1p(size / PRIOR_DEGREES_OF_FREEDOM);
    for (int j = 0; j < p->rank; j++) cost += 2 * log(p->factor[j * p->rank + j]);
    for (int i = 0; i < p->n; i++) {
        const double residual = p->y[i] - p->out.fit[i];
        cost += p->inlier[i] ? residual * residual
                             : OTD_CUTOFF * OTD_CUTOFF + 2 * log(p->prior_deviations[i]);
    }
    if (!(cost < *min_cost)) return;
    *min_cost = cost;
    memcpy(p->best_inlier, p->inlier, p->n * sizeof(double));
}

/* In a short sample, two outliers can make an inlier look like the outlier. So elimination restarts
 * from the current inliers, from those under the prior, and from the latter without each of their
 * worst in turn. */
static void search_inlier_sets(regression_problem *p) {
    double *first = p->row + p->rank, *first_scores = first + p->n, min_cost = INFINITY;
    memcpy(p->best_inlier, p->inlier, p->n * sizeof(double));
    eliminate_outliers(p, &min_cost);
    for (int i = 0; i < p->n; i++) first[i] = fabs(p->y[i]) <= OTD_CUTOFF * p->prior_deviations[i];
    set_inliers(p, first);
    fit_inliers(p);
    memcpy(first_scores, p->scores, p->n * sizeof(double));
    eliminate_outliers(p, &min_cost);
    double limit = INFINITY;
    for (int n = 0; n < MAX_RESTARTS; n++) {
        set_inliers(p, first);
        const int suspect = find_worst_inlier(p, first_scores, limit);
        if (suspect < 0) break;
        limit = first_scores[suspect];
        toggle_inlier(p, suspect);
        eliminate_outliers(p, &min_cost);
    }
    set_inliers(p, p->best_inlier);
    fit_inliers(p);
}

double otd_fit_sample(const otd_design *design, const double *sample, otd_fit fit) {
    regression_problem p = create_problem(design);
    p.y = sample, p.out = fit, p.max_leverage = INFINITY;
    const double initial_noise = initialize_inliers(&p, p.prior_deviations, 1),
                 misfit = refine_inliers(&p, 1, SAMPLE_ENTRIES_PER_CHANGE);
    const int is_ambiguous = initial_noise > 1 || misfit > 1 || p.changes > 1;
    if (!is_ambiguous || p.known_count > MAX_SEARCH_ENTRIES * (p.rank + 1)) return misfit;
    search_inlier_sets(&p);
    const int inliers = count_inliers(&p);
    return 2 * inliers >= p.known_count && inliers > p.rank ? 1 : misfit;
}

/* ---- A column ---- */

/* A component that is active in few samples, such as a lamp, can be misclassified as outliers. So
 * outliers within `signal_deviations` are tried as inliers. Returns the noise of the better fit. */
static double retry_with_outliers(regression_problem *p, const double *signal_deviations,
                                  double noise, double min_noise) {
    double *trial = p->scratch;
    int admitted = 0;
    for (int i = 0; i < p->n; i++) {
        trial[i] = p->inlier[i] != 0 || p->scores[i] <= OTD_CUTOFF * noise * signal_deviations[i];
        admitted += trial[i] != p->inlier[i];
    }
    if (admitted < REFIT_OUTLIER_FRACTION * p->known_count) return noise;
    memcpy(p->best_inlier, p->inlier, p->n * sizeof(double));
    set_inliers(p, trial);
    const double trial_noise = refine_inliers(p, min_noise, COLUMN_ENTRIES_PER_CHANGE);
    if (trial_noise < (1 - REFIT_OUTLIER_FRACTION) * noise) return trial_noise;
    set_inliers(p, p->best_inlier);
    fit_inliers(p);
    return noise;
}

double otd_fit_column(const otd_design *design, const double *signal_deviations, double *column,
                      double min_relative_noise, otd_fit fit, double *median) {
    regression_problem p = create_problem(design);
    p.y = column, p.out = fit, p.max_leverage = 1;
    const int known_count = copy_non_nan(column, p.n, p.scratch);
    *median = known_count ? select_nth(p.scratch, known_count, known_count / 2) : NAN;
    if (known_count && known_count % 2 == 0) /* the lower half is now in front */
        *median = *median / 2 + select_nth(p.scratch, known_count / 2, known_count / 2 - 1) / 2;
    for (int i = 0; i < p.n; i++) column[i] -= *median;

    const double min_noise = min_relative_noise * initialize_inliers(&p, NULL, 0);
    const double initial_noise = retry_with_outliers(
        &p, signal_deviations, refine_inliers(&p, min_noise, COLUMN_ENTRIES_PER_CHANGE), min_noise);
    if (initial_noise == 0) return 0;
    if (classify_entries(&p, FINAL_NOISE_DISCOUNT * initial_noise)) fit_inliers(&p);
    double energy = 0, count = 0;
    for (int i = 0; i < p.n; i++) {
        const double score = p.scores[i] / initial_noise;
        energy += score <= OTD_CUTOFF ? score * score : 0;
        count += score <= OTD_CUTOFF ? 1 : 0;
    }
    return fmax(initial_noise * sqrt(energy / count / INLIER_VARIANCE), min_noise);
}
