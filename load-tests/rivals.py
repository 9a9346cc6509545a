"""What the model of event rates is compared with: river's other ways to find an anomaly in a series.

Each is a function from the counts to (settings, the rows at which it alerts), for each of its settings. Most see the
counts' square roots, whose spread hardly depends on their level, and only a rise counts.
"""

import math

from river import anomaly, drift, sketch, stats, time_series

ONE_ALERT = 6  # rows; as in the engine, what follows within half an hour is the same alert
_DAY = 288


def _alerts(rows):
    rows = list(rows)
    return [row for row, before in zip(rows, [-math.inf, *rows], strict=False) if row - before > ONE_ALERT]


def _over(thresholds, scores, settings=""):
    for threshold in thresholds:
        yield f"{settings}over {threshold}", _alerts(row for row, score in enumerate(scores) if score > threshold)


def _deviations(errors, memory):
    """Each error in standard deviations of the errors before it."""
    mean, variance = stats.EWMean(1 / memory), stats.EWVar(1 / memory)
    for error in errors:
        yield (error - mean.get()) / max(0.5, math.sqrt(max(0.0, variance.get())))
        mean.update(error)
        variance.update(error)


_DEVIATIONS = (3, 4, 5, 6, 7, 8, 10, 12, 16)
_FACTORS = (1, 1.25, 1.5, 2, 3, 4, 6)


def new_maxima(counts):
    """Returns the rows with a new 14-day maximum, resting for an hour after each."""
    maximum, rows = stats.RollingMax(14 * _DAY), [-math.inf]
    for row, count in enumerate(counts):
        if count > (maximum.get() or 0) and row - rows[-1] > 12:
            rows.append(row)
        maximum.update(count)
    return rows[1:]


def fixed_threshold(counts):
    yield from _over((10, 20, 30, 50, 100, 200, 300, 500, 1000), counts)


def weighted_mean(counts):
    for memory in (36, _DAY, 7 * _DAY):
        yield from _over(_DEVIATIONS, list(_deviations(map(math.sqrt, counts), memory)), f"memory {memory}, ")


def _ratios(counts, statistic):
    for count in counts:
        yield count / max(6, statistic.get() or 0)
        statistic.update(count)


def running_quantile(counts):
    for share in (0.99, 0.997, 0.999):
        yield from _over(_FACTORS, list(_ratios(counts, stats.Quantile(share))), f"quantile {share}, ")


def rolling_quantile(counts):
    for share in (0.99, 0.997, 0.999):
        ratios = list(_ratios(counts, stats.RollingQuantile(share, 14 * _DAY)))
        yield from _over(_FACTORS, ratios, f"quantile {share}, ")


def histogram(counts):
    model, scores = sketch.Histogram(max_bins=64), []
    for count in map(math.sqrt, counts):
        scores.append(model.cdf(count) if len(model) else 0)
        model.update(count)
    yield from _over((0.99, 0.997, 0.999, 0.9995, 0.9999), scores)


def gaussian_scorer(counts):
    for window in (_DAY, 7 * _DAY):
        model, mean, scores = anomaly.GaussianScorer(window_size=window), stats.Mean(), []
        for count in map(math.sqrt, counts):
            tail = 1 - model.score_one(None, count) if count > mean.get() else 1
            scores.append(-math.log10(max(tail, 1e-16)))
            model.learn_one(None, count)
            mean.update(count)
        yield from _over((3, 5, 7, 9, 12, 15), scores, f"window {window}, digits ")


def half_space_trees(counts):
    model, scores = anomaly.HalfSpaceTrees(n_trees=10, height=8, window_size=2 * _DAY, seed=1), []
    for row, count in enumerate(counts):
        half_hour = sum(counts[max(0, row - 5) : row + 1]) / 6
        features = {"count": math.log1p(count) / 10, "half hour": math.log1p(half_hour) / 10}
        scores.append(model.score_one(features))
        model.learn_one(features)
    yield from _over((0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995), scores)


def _forecast_errors(counts, model, warm_up):
    for row, count in enumerate(map(math.sqrt, counts)):
        yield count - model.forecast(1)[0] if row > warm_up else 0.0
        model.learn_one(count)


def holt_winters(counts):
    for alpha in (0.02, 0.2):
        model = time_series.HoltWinters(alpha=alpha, beta=0.0001, gamma=0.1, seasonality=_DAY)
        errors = _forecast_errors(counts, model, warm_up=_DAY)
        yield from _over(_DEVIATIONS, list(_deviations(errors, 7 * _DAY)), f"alpha {alpha}, ")


def snarimax(counts):
    errors = _forecast_errors(counts, time_series.SNARIMAX(p=3, d=0, q=0), warm_up=36)
    yield from _over(_DEVIATIONS, list(_deviations(errors, 7 * _DAY)))


def _drifts(counts, detector):
    for row, count in enumerate(counts):
        detector.update(math.sqrt(count))
        if detector.drift_detected:
            yield row


def page_hinkley(counts):
    for delta in (0.5, 1, 2, 4):
        for threshold in (2, 5, 10, 20, 50):
            detector = drift.PageHinkley(delta=delta, threshold=threshold, mode="up")
            yield f"delta {delta}, threshold {threshold}", _alerts(_drifts(counts, detector))


def adwin(counts):
    for delta in (1e-2, 1e-5, 1e-10, 1e-20, 1e-40):
        yield f"delta {delta}", _alerts(_drifts(counts, drift.ADWIN(delta=delta)))


BASELINE = "Each new 14-day maximum, then an hour's rest"
MODELS = {
    BASELINE: lambda counts: [("none", new_maxima(counts))],
    "One fixed threshold": fixed_threshold,
    "`EWMean` and `EWVar`": weighted_mean,
    "`Quantile` of all windows": running_quantile,
    "`RollingQuantile` of 14 days' windows": rolling_quantile,
    "`sketch.Histogram`": histogram,
    "`GaussianScorer`": gaussian_scorer,
    "`HalfSpaceTrees`": half_space_trees,
    "`HoltWinters`": holt_winters,
    "`SNARIMAX`": snarimax,
    "`PageHinkley`": page_hinkley,
    "`ADWIN`": adwin,
}
