"""The settings among which calibration finds each peer's best."""

from scipy import sparse

from .problem import Problem

# Where the search for each peer's tolerance starts, as a power of ten.
FIRST_EXPONENT = {"glmnet": -10, "adelie": -11, "sklearn": -5, "sortedl1": -6}


def candidates(peer: str, problem: Problem) -> list[dict]:
    """Settings to try, likeliest first; none if the peer cannot solve this problem."""
    options = _options(peer, problem)
    if len(problem.alphas) > 1 or peer in ("celer", "skglm"):
        return options
    # Solvers made for paths may reach one alpha sooner through `lead` warm starts.
    return [option | {"lead": lead} for option in options for lead in (1, 4, 15)]


def _options(peer: str, problem: Problem) -> list[dict]:
    (n, p), family = problem.X.shape, problem.family
    gram = family == "gaussian" and not sparse.issparse(problem.X) and p <= 3 * n
    if peer == "sortedl1":
        options = [{}, {"hybrid_cd_type": "permuted"}] + [{"screening": "none"}] * (n > p)
        if problem.lam is None:
            return options[:1]
        if family != "poisson":
            return options
        # On counts its stopping rule can stall long after the solution is accurate.
        if n > p:
            return [{"screening": "none", "max_iter": cap} for cap in (3, 5, 20)]
        return [option | {"max_iter": 1000} for option in options]
    if problem.lam is not None:
        return [{"solver": "FISTA"}] * (peer == "skglm" and not problem.intercept)
    if family != "gaussian":
        binomial = family == "binomial"
        return {
            "glmnet": [{}] + [{"type.logistic": "modified.Newton"}] * binomial,
            "adelie": [{"screen_rule": "strong"}, {}],
            "sklearn": [{"solver": "liblinear"}, {"solver": "saga"}] * binomial,
            "skglm": [{"solver": "ProxNewton"}] + [{"solver": "AndersonCD"}] * binomial,
            "celer": [],  # its logistic regression has no intercept
        }[peer]
    return {
        "glmnet": [{"type.gaussian": "covariance"}] * gram + [{"type.gaussian": "naive"}],
        "adelie": [{"method": "covariance"}] * gram + [{"screen_rule": "strong"}, {}],
        "sklearn": [{"precompute": True}] * gram + [{"precompute": False}],
        "celer": [{"prune": False}, {"prune": True}],
        "skglm": [{"solver": "AndersonCD"}]
        + [{"solver": "GramCD"}] * (gram and n > p and not problem.intercept),
    }[peer]
