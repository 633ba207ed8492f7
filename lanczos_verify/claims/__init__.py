"""The claims, one module a topic, and the names with which to write one."""

from .._ledger.claim import Claim, claim
from .._ledger.work import Work

__all__ = ["Claim", "Work", "claim"]
