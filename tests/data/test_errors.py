"""Bad input raises an error that names the cause, and the column if there is one."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import sparsefit as sf
from tests.oracles import simulate

VALUES, Y = simulate(20, 3)
X = pd.DataFrame(VALUES, columns=["age", "dose", "size"])
FITS = [sf.lasso_path, sf.slope_path, sf.Lasso().fit, sf.Slope().fit, sf.Moments.from_data]


def spoilt(value, rows=2):
    return [value] * rows + [1.0] * (20 - rows)


BAD_COLUMNS = {
    "NaN.* 2 rows": spoilt(np.nan),
    "NaN.* 3 rows": pd.array(spoilt(None, 3), dtype="Float64"),
    "NaN.* 4 rows": pd.array(spoilt(None, 4), dtype="float64[pyarrow]"),
    "infinity in 1 row": spoilt(-np.inf, 1),
    "too large": spoilt(1e200),
    "text, such as 'high'": spoilt("high"),
    "numbers read as text.*1,5": ["1,5"] * 20,
    "dates": pd.date_range("2020", periods=20),
    "complex": spoilt(1j),
}


@pytest.mark.parametrize("cause", BAD_COLUMNS)
def test_bad_values(cause):
    for fit in FITS:
        with pytest.raises(ValueError, match=f"'dose'.*{cause}"):
            fit(X.assign(dose=BAD_COLUMNS[cause]), Y)
        with pytest.raises(ValueError, match=f"y .*{cause}"):
            fit(X, pd.Series(BAD_COLUMNS[cause]))
    with pytest.raises(ValueError, match=f"'dose'.*{cause}"):
        sf.Lasso(0.1).fit(X, Y).predict(X.assign(dose=BAD_COLUMNS[cause]))


def test_other_containers_name_the_column_too():
    holed = X.assign(dose=spoilt(np.nan)).to_numpy()
    for rows in (holed, sparse.csr_array(holed), np.ma.masked_invalid(holed)):
        with pytest.raises(ValueError, match="Column 1 .*NaN.* 2 rows"):
            sf.lasso_path(rows, Y)
    for cause, column in (("NaN", spoilt(None)), ("dates", BAD_COLUMNS["dates"].to_numpy())):
        with pytest.raises(ValueError, match=f"'dose'.*{cause}"):
            sf.lasso_path(pl.DataFrame({"age": Y, "dose": column}), Y)


BAD_ARGUMENTS = {
    "y has length 19": {"y": Y[1:]},
    "y should be a 1d": {"y": VALUES},
    "2D": {"X": Y},
    "0 feature": {"X": VALUES[:, :0]},
    "more than one column named 'age'": {"X": X[["age", "age"]]},
    "index of y": {"y": pd.Series(Y)[::-1]},
    "index of sample_weight": {"sample_weight": pd.Series(1.0, range(1, 21))},
    "sample_weight is negative in 2": {"sample_weight": spoilt(-1)},
    "sample_weight contains NaN": {"sample_weight": spoilt(np.nan)},
    "sample_weight is zero": {"sample_weight": np.zeros(20)},
    "sample_weight has length 3": {"sample_weight": np.ones(3)},
}


@pytest.mark.parametrize("cause", BAD_ARGUMENTS)
def test_bad_arguments(cause):
    for fit in FITS:
        with pytest.raises(ValueError, match=cause):
            fit(**{"X": X, "y": Y} | BAD_ARGUMENTS[cause])


@pytest.mark.parametrize(
    "model, cause",
    [
        (sf.Lasso("BIC"), "'cv', 'bic', 'ebic', 'aic', 'noise'"),
        (sf.Lasso(family="logit"), "'gaussian', 'binomial', 'poisson'"),
        (sf.Lasso(cv_rule="one_se"), "'min', '1se'"),
        (sf.Slope(lam="BH"), "'bh', 'gaussian', 'oscar', 'lasso'"),
        (sf.Slope(q=1.5), "q must"),
        (sf.Lasso(-1), "alpha must"),
        (sf.Lasso(np.nan), "alpha must"),
        (sf.Lasso(alphas=[1, -1]), "alphas must"),
        (sf.Lasso(tol=-1), "tol must"),
        (sf.Lasso(cv=1), "cv must"),
        (sf.Lasso(standardize="no"), "standardize must"),
        (sf.Lasso(unpenalized=["Age"]), "'Age', which is not a column"),
        (sf.Lasso(penalty_weights=[1, -1, 1]), "negative for column 'dose'"),
        (sf.Lasso(penalty_weights=[1, np.nan, 1]), "penalty_weights contains NaN"),
        (sf.Lasso(penalty_weights={"age": 1, "dose": 2}), "Missing: 'size'"),
        (sf.Lasso("noise", family="poisson"), "Gaussian"),
        (sf.Lasso(family="poisson"), "y is negative"),
    ],
    ids=str,
)
def test_bad_options(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y - Y.mean())


def test_columns_at_predict_must_be_those_at_fit():
    for fitted in (sf.Slope(0.1).fit(X, Y), sf.lasso_path(X, Y)):
        with pytest.raises(ValueError, match="Missing: 'age'. Extra: 'Age'"):
            fitted.predict(X.rename(columns={"age": "Age"}))
        with pytest.raises(ValueError, match="another order"):
            fitted.predict(X.iloc[:, ::-1])
        with pytest.raises(ValueError, match="2 features"):
            fitted.predict(VALUES[:, :2])


def test_results_need_a_fit():
    for result in (sf.Slope().coefficients, sf.Slope().plot_path, sf.Slope().plot_clusters):
        with pytest.raises(NotFittedError):
            result()


def test_an_array_after_a_frame_warns_as_scikit_learn_does():
    for model in sf.Lasso(0.1), sf.TransLasso():
        with pytest.warns(UserWarning, match="does not have valid feature names"):
            model.fit(X, Y).predict(VALUES)


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(ValueError, match=r"collect\(\)"):
        sf.Lasso().fit(pl.from_pandas(X).lazy(), Y)


@pytest.mark.parametrize(
    "model", [sf.Lasso(0.1), sf.SlopeClassifier(0.1), sf.TransLasso()], ids=repr
)
def test_score_checks_the_index(model):
    y = pd.Series(Y.mean() < Y)
    with pytest.raises(ValueError, match="index of y"):
        model.fit(X, y).score(X, y[::-1])


@pytest.mark.parametrize("name", ["schema", "columns", "collect"])
def test_a_label_is_never_taken_for_an_attribute(name):
    named = X.rename(columns={"age": name})
    model = sf.Lasso(9.0, penalty_weights={name: 0, "dose": 1, "size": 1}).fit(named, Y)
    assert model.coef_.nonzero()[0].tolist() == [0]
