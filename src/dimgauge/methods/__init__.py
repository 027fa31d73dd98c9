"""Statistical methods that need more than a spectrum. They know arrays, not files or column names."""
