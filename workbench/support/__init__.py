"""What every layer may use, and that knows nothing of Spark: errors, files, wording, copies, workers."""
