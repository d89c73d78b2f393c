"""Supervised work: labelled examples, and the predictors that are fitted to them."""
