#include "util/surrogate.h"

#include <math.h>

#define NOISE_VARIANCE 0.02
#define USUAL_WEIGHT 0.6

/* Half of a difference along an axis is that the values differ at all, since some have no order. */
static double covariance(const struct surrogate *model, const int *a, const int *b)
{
    double distance = 0;
    for (size_t axis = 0; axis < model->axes; axis++)
        if (a[axis] != b[axis])
            distance += model->weight[axis] *
                        (0.3 + 0.9 * abs(a[axis] - b[axis]) / (model->sizes[axis] - 1));
    return exp(-distance);
}

/* Solves the first `rows` rows of factor * x = vector in place, and returns x's squared length. */
static double whiten(const struct surrogate *model, double *vector, size_t rows)
{
    double squares = 0;
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < i; j++)
            vector[i] -= model->factor[i][j] * vector[j];
        vector[i] /= model->factor[i][i];
        squares += vector[i] * vector[i];
    }
    return squares;
}

/* Returns the logarithm of how probable the weights are, up to a constant. */
static double factorise(struct surrogate *model)
{
    double belief = 0;
    for (size_t i = 0; i < model->count; i++) {
        double *row = model->factor[i];
        for (size_t j = 0; j < i; j++)
            row[j] = covariance(model, model->settings[i], model->settings[j]);
        row[i] = sqrt(fmax(1 + NOISE_VARIANCE - whiten(model, row, i), NOISE_VARIANCE));
        belief -= log(row[i]);
        model->whitened[i] = model->scores[i];
    }
    for (size_t axis = 0; axis < model->axes; axis++)
        belief -= pow(log(model->weight[axis] / USUAL_WEIGHT), 2) / 3;
    return belief - whiten(model, model->whitened, model->count) / 2;
}

static void standardise(struct surrogate *model)
{
    double mean = 0, variance = 0, count = (double)model->count;
    for (size_t i = 0; i < model->count; i++)
        mean += model->scores[i] / count;
    for (size_t i = 0; i < model->count; i++)
        variance += pow(model->scores[i] - mean, 2) / count;
    model->top_score = 0;
    for (size_t i = 0; i < model->count; i++) {
        model->scores[i] = (model->scores[i] - mean) / sqrt(variance + 1e-12);
        model->top_score = fmax(model->top_score, model->scores[i]);
    }
}

void surrogate_fit(struct surrogate *model)
{
    static const double weights[] = {USUAL_WEIGHT / 9, USUAL_WEIGHT / 3, USUAL_WEIGHT * 3};
    standardise(model);
    for (size_t axis = 0; axis < model->axes; axis++)
        model->weight[axis] = USUAL_WEIGHT;
    double best = factorise(model);
    for (size_t axis = 0; axis < model->axes; axis++)
        ARRAY_EACH (weight, weights) {
            double kept = model->weight[axis];
            model->weight[axis] = *weight;
            double belief = factorise(model);
            if (belief > best)
                best = belief;
            else
                model->weight[axis] = kept;
        }
    factorise(model);
}

double surrogate_promise(const struct surrogate *model, const int *setting)
{
    double related[SURROGATE_MAX_POINTS], lead = -model->top_score;
    for (size_t i = 0; i < model->count; i++)
        related[i] = covariance(model, setting, model->settings[i]);
    double deviation = sqrt(fmax(1 - whiten(model, related, model->count), 1e-9));
    for (size_t i = 0; i < model->count; i++)
        lead += related[i] * model->whitened[i];
    double z = lead / deviation;
    return lead * erfc(-z / M_SQRT2) / 2 + deviation * exp(-z * z / 2) / sqrt(2 * M_PI);
}
