"""The parts of a forecaster: dates, season, trend, lags, and the fit that joins them."""
