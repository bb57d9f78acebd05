"""Choosing a share of callers in a way that every process agrees on."""

import hashlib


def is_in_share(name: str, share: float) -> bool:
    """Raising the share only adds names."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:6]) < share * 2**48
