"""The fastText classifier (Joulin et al. 2017): a linear layer on the mean vector of a text's words and n-grams."""
