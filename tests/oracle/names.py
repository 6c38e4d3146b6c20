"""Names under which Spark's hash sets walk executors and hosts in the model's order."""

from itertools import count

MOST = 15  # the smallest of Scala's hash tables has 16 buckets


def _bucket(name):
    code = 0
    for character in name:
        code = (31 * code + ord(character)) % 2**32
    return (code ^ code >> 16) % 256


# Numeric, as Spark requires of executor ids, and of one length, so that sorting them as text agrees too.
_numbers = map(str, count(100_000))
_IN_HASH_ORDER = [next(name for name in _numbers if _bucket(name) == bucket) for bucket in range(MOST)]


def aliases(names):
    return dict(zip(sorted(names), _IN_HASH_ORDER, strict=False))
