"""The scikit-learn estimators and the saved-model format."""
