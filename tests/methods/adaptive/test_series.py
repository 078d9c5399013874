from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from sparsefit import AdaptiveARDL

N = 80
MONTHS = pd.date_range("2000-01-01", periods=N, freq="MS")
MONTH_ENDS = pd.date_range("2000-01-01", periods=N, freq="BME")
WORKING_DAYS = pd.bdate_range("2023-11-01", periods=N + 3)
HOLIDAYS = pd.to_datetime(["2023-11-23", "2023-12-25", "2023-12-26"])


def table(index=MONTHS):
    x, z, noise = np.random.default_rng(0).standard_normal((3, N))
    return pd.DataFrame({"sales": np.roll(x, 1) + 0.3 * noise, "ads": x, "rain": z}, index)


def fit(frame):
    return AdaptiveARDL(2, [1, 2]).fit(frame[["ads", "rain"]], frame["sales"])


@pytest.mark.parametrize(
    "freq",
    ["MS", "ME", "BME", "BMS", "QS-OCT", "QE", "2QS", "YE", "W-FRI", "4W", "D", "B", "h", "15min"],
)
@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_regular_dates_continue_whatever_their_order(freq, zone):
    dates = pd.date_range("1950-01-01", periods=N + 1, freq=freq, tz=zone)
    model = fit(table(pd.DatetimeIndex(list(dates[:N])))[::-1])
    assert_allclose(model.coef_, fit(table()).coef_)
    assert model.forecast().index[0] == dates[N]
    with pytest.raises(ValueError, match="skips"):
        fit(table(dates[:N]).drop(dates[30:42]))


@pytest.mark.parametrize(
    "freq, stated",
    [
        *product(["BME", "BMS", "BQE-NOV", "BQS", "BYE", "30D", "WOM-3FRI", "bh"], [True, False]),
        *product(["2B", "SME", pd.offsets.CDay(holidays=["2000-04-25"])], [True]),
    ],
)
def test_forecasts_follow_the_stated_or_inferred_frequency(freq, stated):
    dates = pd.date_range("2000-01-01", periods=N + 12, freq=freq)
    frame = table(dates[:N] if stated else pd.DatetimeIndex(list(dates[:N])))
    model = AdaptiveARDL(1).fit(None, frame["sales"])
    assert model.forecast(12).index.equals(dates[N:])


def test_days_keep_their_hour_when_the_clocks_change():
    dates = pd.date_range("2024-01-01", periods=N + 20, tz="Europe/Paris")
    assert AdaptiveARDL(1).fit(None, table(dates[:N])["sales"]).forecast(20).index.equals(dates[N:])


@pytest.mark.parametrize(
    "index, following",
    [
        (pd.period_range("2000-01", periods=N, freq="M"), "2006-09"),
        (pd.period_range("2000Q1", periods=N, freq="Q-MAR"), "2020Q1"),
        (pd.period_range("1940", periods=N, freq="Y"), "2020"),
        (MONTHS + pd.Timedelta(days=14), "2006-09-15"),
        (MONTHS.strftime("%Y-%m-%d"), "2006-09-01"),
        (MONTHS.strftime("%Y-%m"), "2006-09"),
        (MONTHS.strftime("%Y%m").astype(int), "2006-09"),
        (MONTHS.strftime("%Y%m%d").astype(int), "2006-09-01"),
        (pd.Index(MONTHS.date), "2006-09-01"),
        (pd.period_range("2000Q1", periods=N, freq="Q").astype(str), "2020Q1"),
        (MONTHS.strftime("%YM%m"), "2006-09"),
        (MONTHS.strftime("%b %Y"), "2006-09-01"),
        (pd.period_range("2000Q1", periods=N, freq="Q").strftime("%Y Q%q"), "2020Q1"),
        (pd.period_range("2000Q1", periods=N, freq="Q").strftime("Q%q %Y"), "2020Q1"),
        (np.arange(1940, 2020), "2020"),
        (np.arange(1940, 2020).astype(str), "2020"),
        (2000 + np.arange(N) / 4, "2020.0"),
        (WORKING_DAYS.drop(HOLIDAYS), "2024-02-26"),
        (pd.DatetimeIndex([*MONTH_ENDS[:9], "2000-10-30", *MONTH_ENDS[10:]]), "2006-09-29"),
    ],
)
def test_other_calendars_newest_first(index, following):
    model = fit(table(index)[::-1])
    assert_allclose(model.coef_, fit(table()).coef_)
    assert model.forecast().index.astype(str)[0] == following


def test_no_index_at_all():
    frame, expected = table(), fit(table()).coef_
    X, y = frame[["ads", "rain"]], frame["sales"]
    for inputs in (
        (X.to_numpy(), y.tolist()),
        (pl.from_pandas(X), pl.from_pandas(y)),
        (X.reset_index(drop=True).convert_dtypes(), y.to_numpy()[:, None]),
    ):
        model = AdaptiveARDL(2, [1, 2]).fit(*inputs)
        assert_allclose(model.coef_, expected)
        assert model.forecast().index.tolist() == [N]


def test_the_sample_has_every_row_whose_terms_are_known_and_the_data_are_untouched():
    frame = table()
    frame.iloc[:7, 1] = frame.iloc[-3:, 2] = frame.iloc[2, 0] = np.nan
    untouched = frame.copy()
    model = fit(frame)
    assert_allclose(model.coef_, fit(table()[7:-2]).coef_)
    assert model.summary().attrs["sample"] == ("2000-10-01", "2006-06-01")
    assert model.origin_ == MONTHS[-1]
    pd.testing.assert_frame_equal(frame, untouched)


def test_series_are_matched_by_date():
    frame = table()
    model = AdaptiveARDL(2, [1, 2]).fit(frame[["ads", "rain"]][:-3], frame["sales"][:6:-1])
    assert_allclose(model.coef_, fit(frame[7:-2]).coef_)


@pytest.mark.parametrize("freq", ["B", "D"])
def test_blank_holidays_and_weekends_are_ordinary(freq):
    model = fit(table(WORKING_DAYS.drop(HOLIDAYS)).asfreq(freq))
    assert_allclose(model.coef_, fit(table()).coef_)


def test_future_holidays_are_read_from_the_future_regressors():
    frame = table(WORKING_DAYS.drop(HOLIDAYS))
    found = fit(frame[:"2023-12-22"]).forecast(2, frame)
    assert found.index.astype(str).tolist() == ["2023-12-27", "2023-12-28"]


def with_value(value):
    frame = table().astype(object if isinstance(value, str) else float)
    frame.loc["2003-05-01", "rain"] = value
    return frame


@pytest.mark.parametrize(
    "frame, message",
    [
        (with_value(np.nan), "'rain' has no value at 2003-05-01"),
        (with_value(np.inf), "'rain'.*infinity"),
        (with_value("1,5"), "'rain'.*text"),
        (table().astype({"rain": "category"}), "'rain' is a category.*get_dummies"),
        (table().assign(rain=np.nan), "'rain' has no values"),
        (table().drop("2003-05-01"), "skips 2003-05-01"),
        (table(MONTH_ENDS).drop("2003-05-30"), "skips 2003-05-30"),
        (table(MONTHS.to_period()).drop("2003-05"), "skips 2003-05"),
        (table(pd.date_range("2020-01-01", periods=N)).drop("2020-02-02"), "skips 2020-02-02"),
        (table(np.arange(1940, 2020)).drop(1973), "skips 1973"),
        (table(None).drop(20), "skips 20"),
        (pd.concat([table(), table()[40:41]]), "repeats 2003-05-01"),
        (table().rename({MONTHS[41]: pd.Timestamp("2003-05-20")}), "repeats a period"),
        (table().rename({MONTHS[41]: pd.NaT}), "no date in row 41"),
        (table(MONTHS.strftime("%d/%m/%Y")), "'01/01/2000'.*format"),
        (
            table(pd.to_datetime(MONTHS.strftime("%Y-%d-%m")[np.arange(N)], format="mixed")),
            "swapped",
        ),
        (table(None)[::-1], "order in time is unclear"),
        (table(pd.MultiIndex.from_product([range(20), range(4)])), "MultiIndex"),
        (table()[:0], "no values"),
    ],
)
def test_untidy_series_are_refused_with_the_cause(frame, message):
    with pytest.raises(ValueError, match=message):
        fit(frame)


def test_mismatched_inputs_are_refused():
    frame = table()
    X, y = frame[["ads"]], frame["sales"]
    for inputs, message in [
        ((X, y.to_period()), "does not match"),
        ((X, y.reset_index(drop=True)), "does not match"),
        ((X, y.to_numpy()[1:]), "80 rows but y has 79"),
        ((frame, y.diff()), "both named 'sales'"),
        ((X.assign(a=MONTHS, b=MONTHS[::-1]), y), "'b' holds dates too"),
        ((y,), r"fit\(None, y\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            AdaptiveARDL().fit(*inputs)


LABELS = {
    "dates": MONTHS,
    "periods": MONTHS.to_period(),
    "text": MONTHS.strftime("%Y-%m-%d"),
    "compact": MONTHS.strftime("%Y%m").astype(int),
    "years": pd.Index(np.arange(1940, 2020)),
    "fractions": pd.Index((2000 + np.arange(N) / 12).round(3)),
}


@pytest.mark.parametrize("kind", LABELS)
def test_a_column_of_dates_orders_the_rows(kind):
    expected = fit(table(LABELS[kind]))
    frame = table(None).assign(when=LABELS[kind]).sample(frac=1, random_state=0)
    plain = frame.reset_index(drop=True)
    for X, y in [
        (frame.drop(columns="sales"), frame["sales"]),
        (plain.drop(columns="sales"), plain["sales"].to_numpy()),
        (plain.drop(columns=["sales", "when"]), plain[["sales", "when"]]),
        (plain.drop(columns="sales"), table(LABELS[kind])["sales"]),
    ]:
        model = AdaptiveARDL(2, [1, 2]).fit(X, y)
        assert_allclose(model.coef_, expected.coef_)
        assert model.origin_ == expected.origin_


def test_dates_in_polars_or_in_two_columns():
    frame = table()[::-1]
    for X in (
        pl.DataFrame({"day": frame.index.date, "ads": [*frame["ads"]], "rain": [*frame["rain"]]}),
        frame[["ads", "rain"]].assign(Year=frame.index.year, Month=frame.index.month),
    ):
        X = X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else X
        model = AdaptiveARDL(2, [1, 2]).fit(X, frame["sales"].to_numpy())
        assert_allclose(model.coef_, fit(table()).coef_)
        assert str(model.forecast().index[0]).startswith("2006-09")


def test_a_price_that_looks_like_years_stays_a_regressor():
    frame = table(None)
    frame["ads"] += 2000
    assert_allclose(fit(frame).coef_, fit(table()).coef_)


@pytest.mark.parametrize("kind", LABELS)
def test_future_rows_are_matched_by_any_kind_of_date(kind):
    frame = table(LABELS[kind])
    model = fit(frame.iloc[:-2])
    expected = model.forecast(2, frame.iloc[-2:, 1:].to_numpy())
    for future in frame, frame.iloc[-2:].iloc[::-1], frame.rename_axis("when").reset_index():
        pd.testing.assert_frame_equal(model.forecast(2, future), expected)
    with pytest.raises(ValueError, match="future values of 'ads'"):
        model.forecast(2, frame.iloc[:2])
    with pytest.raises(ValueError, match="80 rows and no dates"):
        model.forecast(2, frame.iloc[:, 1:].to_numpy())


def test_falling_serial_numbers_are_not_fitted_backwards():
    frame = table(None).assign(date=45000 - 7 * np.arange(N))
    with pytest.raises(ValueError, match="'date' falls in every row"):
        AdaptiveARDL().fit(frame, frame["sales"])
