"""The first cases of a list."""

from opsieve.strategies.lists import Selection, explored_case, fixed_case


def fixed(op, suite, count, **selection):
    return [draft for n in range(count) if (draft := fixed_case(op, suite, n, Selection(**selection)))]


def explored(op, suite, count, seed, *, rare=False, **selection):
    return [explored_case(op, suite, n, Selection(**selection), seed, rare=rare) for n in range(count)]


def digests(drafts):
    return [draft.case.digest() for draft in drafts]
