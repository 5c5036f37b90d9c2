"""Deliberate mistakes, which the runner's negative controls expect the grader to catch."""

from enum import StrEnum


class Fault(StrEnum):
    OLD_SUITE_NAME = "old-suite-name"
    FALSE_PEER_ID = "false-peer-id"
    SWAPPED_CIPHERS = "swapped-ciphers"
    EARLY_MIX_KEY = "early-mix-key"
