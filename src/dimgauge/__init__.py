"""How many dimensions a data set really has, why, and PCA to reduce it."""
