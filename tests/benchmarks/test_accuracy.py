"""The benchmarks' judge must accept optimal solutions, and nothing else."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from benchmarks.speed import accuracy
from benchmarks.speed.problem import Fit, Problem, load_fit, save_fit
from benchmarks.speed.workloads import simulate_response

# cvxpy warns when it falls just short of the extreme tolerance asked for here.
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
LOSSES = {"gaussian": lambda eta: cp.square(eta) / 2, "binomial": cp.logistic, "poisson": cp.exp}


def optimal_fit(problem):
    (n, p), rows = problem.X.shape, []
    beta, intercept = cp.Variable(p), cp.Variable()
    eta = problem.X @ beta + intercept
    loss = (cp.sum(LOSSES[problem.family](eta)) - problem.y @ eta) / n
    penalty = cp.norm1(beta) if problem.lam is None else cp.dotsort(cp.abs(beta), problem.lam)
    for alpha in problem.alphas:
        tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-12)
        cp.Problem(cp.Minimize(loss + alpha * penalty)).solve(cp.CLARABEL, **tolerances)
        rows.append(np.append(beta.value, intercept.value))
    return Fit(np.array(rows)[:, :-1], np.array(rows)[:, -1], np.arange(len(rows)))


@pytest.fixture(
    scope="module",
    params=[(family, lam) for family in LOSSES for lam in ("lasso", "slope")],
    ids=str,
)
def solved(request):
    family, penalty = request.param
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 6)) + 0.5
    lam = np.linspace(2, 1, 6) if penalty == "slope" else None
    y = simulate_response(X, 3, family, rng)
    problem = Problem(X, y, np.array([0.1, 0.03]), lam, family, intercept=True)
    return problem, optimal_fit(problem)


def test_the_optimum_passes_dense_or_sparse(solved):
    problem, fit = solved
    for X in (problem.X, sparse.csc_matrix(problem.X)):
        assert abs(accuracy.error(replace(problem, X=X), fit)) < accuracy.ACCURACY


def test_no_bound_exceeds_the_optimum(solved):
    problem, fit = solved
    rng = np.random.default_rng(1)
    for size in (1e-3, 0.1, 1):
        other = Fit(
            fit.coefs + size * rng.standard_normal((2, 6)), fit.intercepts + size, fit.steps
        )
        assert np.all(accuracy.lower_bounds(problem, other) <= accuracy.objectives(problem, fit))


def test_wrong_answers_fail_by_both_measures(solved):
    problem, fit = solved
    wrong = [
        fit._replace(coefs=1.02 * fit.coefs),
        fit._replace(intercepts=fit.intercepts + 0.02),
        fit._replace(coefs=np.nan * fit.coefs),
        Fit(*(part[:1] for part in fit)),
    ]
    for optimum in (None, accuracy.lower_bounds(problem, fit)):
        assert all(accuracy.error(problem, other, optimum) > accuracy.ACCURACY for other in wrong)


def test_problems_and_fits_pass_between_processes_unchanged(solved, tmp_path):
    problem, fit = solved
    problem.save(tmp_path)
    save_fit(fit, tmp_path)
    copied = accuracy.objectives(Problem.load(tmp_path), load_fit(tmp_path, 6))
    np.testing.assert_allclose(copied, accuracy.objectives(problem, fit), rtol=1e-13)
