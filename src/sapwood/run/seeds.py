"""The seeds of a run, each a function of the run's seed and its place in the run alone."""

import secrets
from hashlib import blake2b


def fresh_seed() -> int:
    """Return the seed of a run that was given none. It is short enough to type again."""
    return secrets.randbits(32)


def derive(seed: int, *place: int | str) -> int:
    """Return an independent seed for a place, such as a round and an island. It fits an int64."""
    digest = blake2b(repr((seed, place)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1
