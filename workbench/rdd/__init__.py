"""A small lazy RDD API with real rows, under PySpark's names."""
