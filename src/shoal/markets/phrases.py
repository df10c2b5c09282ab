"""The known keywords that are most like a phrase, by the cosine of their weighted words."""

import math
import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.markets.evidence import largest

_MOST_MATCHES = 12
_CANDIDATES_PER_WORD = 1000
_WORD = re.compile(r"[^\W_]+")


def words_of(phrase: object) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", str(phrase)).casefold())


def _stems(phrase: object) -> dict[str, None]:
    """The distinct words in order, with English plurals and singulars cut to a common stem."""
    return dict.fromkeys(
        word.removesuffix("s").removesuffix("e").removesuffix("i").removesuffix("y")
        if len(word) > 3
        else word
        for word in words_of(phrase)
    )


class PhraseIndex:
    def __init__(self, keywords: NDArray[Any], popularity: Integers) -> None:
        # In order of popularity, so that a common word's list can be cut short.
        self._order = np.argsort(-popularity, kind="stable")
        self._numbers: dict[str, int] = {}
        words, lengths = [], []
        for keyword in keywords[self._order].tolist():
            stems = _stems(keyword)
            words += [self._numbers.setdefault(stem, len(self._numbers)) for stem in stems]
            lengths.append(len(stems))
        numbers, owners = np.array(words, np.intp), np.arange(len(keywords)).repeat(lengths)
        counts = np.bincount(numbers)
        self._starts = np.append(0, counts.cumsum())
        self._holders = owners[np.argsort(numbers, kind="stable")]
        self._squares = np.log1p(len(keywords) / counts) ** 2
        self._norms = np.sqrt(np.bincount(owners, self._squares[numbers], len(keywords)))

    def matches(self, phrase: object) -> tuple[Indexes, Floats]:
        """Keywords and their likeness, falling. None shares a word if they are empty."""
        words = [self._numbers[stem] for stem in _stems(phrase) if stem in self._numbers]
        if not words:
            return np.empty(0, np.intp), np.empty(0)
        lists = [self._holders[self._starts[word] : self._starts[word + 1]] for word in words]
        candidates = np.unique(np.concatenate([each[:_CANDIDATES_PER_WORD] for each in lists]))
        overlap = np.zeros(len(candidates))
        for word, holders in zip(words, lists, strict=True):
            nearest = holders.take(holders.searchsorted(candidates), mode="clip")
            overlap += self._squares[word] * (nearest == candidates)
        likeness = overlap / self._norms[candidates] / math.sqrt(self._squares[words].sum())
        best = largest(likeness, _MOST_MATCHES)
        return self._order[candidates[best]], likeness[best]
