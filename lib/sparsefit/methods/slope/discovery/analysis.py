"""From rows or moments to the evidence: whiten, rotate, sample, gather into loci, and check."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, ndtr

from sparsefit.data.moments import Moments
from sparsefit.data.standardized import Settings, standardized
from sparsefit.methods.slope.discovery.checks import Checker, Tests
from sparsefit.methods.slope.discovery.diagnostics import warn_of_mismatch, warn_of_outliers
from sparsefit.methods.slope.discovery.evidence import LIKELY, Evidence, OrthogonalEvidence
from sparsefit.methods.slope.discovery.loci import Locus, find_loci
from sparsefit.methods.slope.discovery.posterior import sample
from sparsefit.methods.slope.discovery.prior import Prior
from sparsefit.methods.slope.discovery.spectrum import LEAST_NOISE, Spectrum
from sparsefit.methods.slope.discovery.study import Study, Whitened
from sparsefit.solver.arrays import Floats, Indices, inverse
from sparsefit.solver.rank import DEPENDENT

#: A less probable locus is neither tested nor listed.
WORTH_TESTING = 0.1

MOST_ROUNDS = 10  # Of tests. Two or three nearly always settle which loci pass.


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
    is_plain = not study.is_binary and study.clusters is None
    evidence = _analyse_whitened(Whitened(study, np.empty(0, np.intp)), known if is_plain else None)
    if not is_plain and len(signals := evidence.signals()):
        evidence = _analyse_whitened(Whitened(study, signals), None)
    if not study.is_binary and evidence.residuals @ evidence.residuals > LEAST_NOISE:
        warn_of_outliers(evidence.residuals)
    return evidence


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
    if not moments.is_summary:
        warn_of_mismatch(spectrum)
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
    """Sample the posterior, gather it into loci, and check them."""
    spectrum, _, y_unit, rows = rotated
    prior, evidence = Prior(int(spectrum.counts.sum()), spectrum.df), Evidence(spectrum.numbers)
    seen, draws, evidence.ratio = sample(spectrum, prior)
    inclusion = np.bincount(seen, draws.sum(axis=0), len(spectrum.counts)) / (len(draws) + 0.5)
    loci = [
        Locus(seen[places], probabilities)
        for places, probabilities in find_loci(draws, spectrum.data[seen], inclusion.mean())
        if probabilities[-1] >= WORTH_TESTING
    ]
    listed = np.concatenate([np.empty(0, np.intp), *(locus.columns for locus in loci)])
    checker = Checker(spectrum, evidence.ratio, listed, rows)
    leads = np.array([locus.columns[0] for locus in loci], np.intp)
    trusts, signals = _trust(checker, prior, loci, leads, spectrum.counts[leads])
    for (columns, probabilities), trust in zip(loci, trusts):
        evidence.loci.append(Locus(columns, trust * probabilities))
        tests = checker.test(columns, signals[signals != columns[0]])
        _record(evidence, rotated, tests, trust * inclusion[columns])
    evidence.residuals = checker.residuals(signals)
    spread = np.linalg.norm(evidence.residuals) / np.sqrt(max(spectrum.df - len(signals), 1))
    evidence.sigma = 1.0 if checker.is_binary else float(y_unit * spread)
    return evidence


def _trust(
    checker: Checker, prior: Prior, loci: list[Locus], leads: Indices, counts: Indices
) -> tuple[Floats, Indices]:
    """What the wary tests leave of each locus's probability, and the leads that stay likely.

    False signals can vouch for each other, by absorbing the outliers that would show how common
    those are. So the tests are repeated, given only the leads that have passed so far.
    """
    first, whole = (np.array([locus.probabilities[end] for locus in loci]) for end in (0, -1))
    signals, trusts, believed = leads[whole >= LIKELY], np.ones(len(loci)), None
    for _ in range(MOST_ROUNDS):
        odds = np.empty((2, len(loci)))
        for i, lead in enumerate(leads):
            tests = checker.test(leads[[i]], others := signals[signals != lead])
            odds[:, i] = prior.log_odds(np.append(tests.trusting, tests.wary), len(others))
        # The odds of a whole locus are those of one feature, over that feature's share in it.
        trusting, wary = log_expit(odds + np.log(counts * whole / first))
        believed = trusting if believed is None else believed
        trusts = np.minimum(trusts, np.exp(wary - believed))
        before, signals = signals, leads[np.minimum(whole, trusts) >= LIKELY]
        if len(signals) == len(before):
            break
    return trusts, signals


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
