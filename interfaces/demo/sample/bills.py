"""Sharing a bill among friends."""


def split(cents, people):
    """What each person pays, in cents."""
    if people < 1:
        raise ValueError("someone has to pay")
    return [cents // people] * people
