"""Apache Spark's scheduler as message-passing actors in virtual time."""
