"""`regress`, and the predictors that it fits."""
