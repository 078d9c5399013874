"""Time series: dates, lags, the ARDL estimator, its diagnostics and its forecasts."""
