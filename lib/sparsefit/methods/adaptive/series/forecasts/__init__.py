"""The default forecasting equations, and the evaluation of forecasts."""
