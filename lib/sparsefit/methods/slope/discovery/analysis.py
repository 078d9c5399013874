"""From rows or moments to the evidence: whiten, rotate, sample, gather into loci, and check."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, ndtr

from sparsefit.data.moments import Moments
from sparsefit.data.standardized import Settings, standardized
from sparsefit.methods.slope.discovery.checks import Checker, Tests
from sparsefit.methods.slope.discovery.evidence import LIKELY, Evidence, OrthogonalEvidence
from sparsefit.methods.slope.discovery.loci import Locus, find_loci
from sparsefit.methods.slope.discovery.posterior import sample
from sparsefit.methods.slope.discovery.prior import Prior
from sparsefit.methods.slope.discovery.spectrum import Spectrum
from sparsefit.methods.slope.discovery.study import Study, Whitened
from sparsefit.solver.arrays import Floats, inverse
from sparsefit.solver.rank import DEPENDENT

#: A less probable locus is neither tested nor listed.
WORTH_TESTING = 0.1


class KnownNoise(NamedTuple):
    """The noise's standard deviation, and the options of the SLOPE fit that it may allow."""

    sigma: float
    standardize: bool
    tol: float


class Rotated(NamedTuple):
    """A spectrum, what its features and y were divided by, and the rows if there are any."""

    spectrum: Spectrum
    lengths: Floats
    y_unit: float
    rows: Whitened | None = None


def analyse_rows(study: Study, known: KnownNoise | None = None) -> Evidence:
    """The weights of a yes/no outcome and the variance of clusters need a pass to find signals."""
    if not study.is_binary and study.clusters is None:
        return _analyse_whitened(Whitened(study, np.empty(0, np.intp)), known)
    evidence = _analyse_whitened(Whitened(study, np.empty(0, np.intp)), None)
    signals = evidence.signals()
    return _analyse_whitened(Whitened(study, signals), None) if len(signals) else evidence


def _analyse_whitened(rows: Whitened, known: KnownNoise | None) -> Evidence:
    if not (rows.lengths.any() and rows.y.any()):
        return Evidence(np.full(len(rows.lengths), -1))
    spectrum = Spectrum.of_rows(rows.X, rows.y, rows.df)
    if rows.study.is_binary:
        spectrum.fix_noise()
    return _analyse(Rotated(spectrum, rows.lengths, rows.y_unit, rows), known)


def analyse_moments(moments: Moments, settings: Settings, known: KnownNoise | None) -> Evidence:
    """The same from the moments, which cannot show outliers or unequal variances."""
    design = standardized(moments, settings)
    xx = design.gram(np.arange(moments.n_features))
    sizes = np.sqrt(xx.diagonal() * (xx.diagonal() > DEPENDENT * design.sizes**2))
    spread, df = np.sqrt(2 * design.null_loss), round(design.n_spare)
    if not (sizes.any() and spread and df > 0):
        return Evidence(np.full(len(sizes), -1))
    unit, root_n = inverse(sizes), np.sqrt(moments.n_obs)
    spectrum = Spectrum.of_products(xx * unit * unit[:, None], design.xy * unit / spread, 1.0, df)
    return _analyse(Rotated(spectrum, root_n * sizes * design.scale, root_n * spread), known)


def _analyse(rotated: Rotated, known: KnownNoise | None) -> Evidence:
    spectrum, lengths, y_unit, _ = rotated
    if known is None or not spectrum.is_orthogonal:
        return _weigh(rotated) if spectrum.df > 1 else Evidence(spectrum.numbers)
    usable = spectrum.numbers >= 0
    products = y_unit * (spectrum.data @ spectrum.data[-1])[spectrum.numbers[usable]]
    spreads = np.ones(usable.sum()) if known.standardize else lengths[usable]
    spreads = spreads / np.sqrt(np.mean(spreads**2))
    evidence = OrthogonalEvidence(spectrum.numbers, products / known.sigma, spreads, known.tol)
    evidence.estimates[usable] = products / lengths[usable]
    return evidence


def _weigh(rotated: Rotated) -> Evidence:
    """Sample the posterior, and mark down each locus whose lead fares worse in the wary tests."""
    spectrum, _, y_unit, rows = rotated
    prior, evidence = Prior(int(spectrum.counts.sum()), spectrum.df), Evidence(spectrum.numbers)
    seen, draws, evidence.ratio = sample(spectrum, prior)
    chance = draws.sum() / (len(draws) * len(spectrum.counts))
    loci = find_loci(draws, spectrum.data[seen], chance)
    loci = [locus for locus in loci if locus.probabilities[-1] >= WORTH_TESTING]
    listed = np.concatenate([np.empty(0, np.intp), *(locus.columns for locus in loci)])
    checker = Checker(spectrum, evidence.ratio, seen[listed], rows)
    starts = np.cumsum([0, *(len(locus.columns) for locus in loci)])[:-1]
    likely = starts[np.array([locus.probabilities[-1] >= LIKELY for locus in loci], bool)]
    for start, (places, probabilities) in zip(starts, loci):
        columns, others = seen[places], likely[likely != start]
        tests = checker.test(start + np.arange(len(columns)), others)
        # The odds of the whole locus are those of one feature, over that feature's share in it.
        odds = prior.log_odds(np.array([tests.trusting[0], tests.wary[0]]), len(others))
        odds += np.log(spectrum.counts[columns[0]] * probabilities[-1] / probabilities[0])
        trust = np.exp(log_expit(odds[1]) - log_expit(odds[0]))
        evidence.loci.append(Locus(columns, trust * probabilities))
        _record(evidence, rotated, tests, trust * draws[:, places].sum(0) / (len(draws) + 0.5))
    evidence.sigma = float(y_unit * checker.noise(likely))
    return evidence


def _record(evidence: Evidence, rotated: Rotated, tests: Tests, inclusion: Floats) -> None:
    """Write the results for the newest locus against its features, in the user's units."""
    spectrum, lengths, y_unit, _ = rotated
    columns = evidence.loci[-1].columns
    features, counts = evidence.features(columns), spectrum.counts[columns]
    own, signs = np.repeat(np.arange(len(columns)), counts), spectrum.signs[features]
    evidence.inclusion[features] = (inclusion / counts)[own]
    evidence.estimates[features] = signs * tests.slopes[own] * y_unit / lengths[features]
    evidence.statistics[features] = signs * tests.statistics[own]
    evidence.pvalues[features] = 2 * ndtr(-np.sqrt(tests.wary[own]))
