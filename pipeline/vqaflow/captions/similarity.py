"""Paper B's similarity between a text and a caption (equations 3.1 to 3.4)."""

from collections.abc import Callable, Sequence, Set
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from vqaflow.progress import in_batches
from vqaflow.settings.sections import Tokeniser
from vqaflow.text.tokens import tokenise

Floats = NDArray[np.float32]


class Similarity:
    """Compares any of `texts` with any of `captions`, by their positions in those lists.

    Captions lose their stop words. Words without a vector are left out on both sides.
    """

    def __init__(
        self,
        texts: Sequence[str],
        captions: Sequence[str],
        stop_words: Set[str],
        look_up: Callable[[list[str]], Floats],
        tokeniser: Tokeniser = "words",
    ) -> None:
        text_words = {text: tokenise(text, tokeniser) for text in set(texts)}
        caption_words = {
            c: [w for w in tokenise(c, tokeniser) if w not in stop_words] for c in set(captions)
        }
        words = sorted(set(chain(*text_words.values(), *caption_words.values())))
        vectors = look_up(words)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        self._units = np.pad(vectors / norms.clip(min=1e-12), ((1, 0), (0, 0)))  # row 0 is padding
        rows = {word: row for row, word in enumerate(words, 1) if norms[row - 1] > 0}
        self._texts = _padded(texts, text_words, rows)
        self._captions = _padded(captions, caption_words, rows)

    def __call__(self, texts: NDArray[np.int64], captions: NDArray[np.int64]) -> Floats:
        """S(text, caption): the mean over the text's words of the best (1 + cosine) / 2.

        It is NaN where either side has no word with a vector.
        """
        result = np.empty(len(texts), np.float32)
        # Pairs of like lengths go together, so that a batch has little padding.
        lengths = (
            np.count_nonzero(self._captions, 1)[captions],
            np.count_nonzero(self._texts, 1)[texts],
        )
        order = np.lexsort(lengths)
        for batch in in_batches(len(order), 512, "batches of similarities"):
            rows = order[batch]
            left, right = _trim(self._texts[texts[rows]]), _trim(self._captions[captions[rows]])
            cosines = self._units[left] @ self._units[right].mT  # [pairs, text, caption]
            best = cosines.max(2, where=right[:, None] > 0, initial=-1)
            words = np.count_nonzero(left, 1)
            mean = best.sum(1, where=left > 0) / words.clip(min=1)
            result[rows] = np.where((words > 0) & right.any(1), (1 + mean) / 2, np.nan)
        return result


def _padded(
    texts: Sequence[str], words_of: dict[str, list[str]], rows: dict[str, int]
) -> NDArray[np.int32]:
    """The rows of each text's words. `words_of` has each distinct text once."""
    known = [[rows[word] for word in words if word in rows] for words in words_of.values()]
    padded = np.zeros((len(known), max(map(len, known), default=0)), np.int32)
    for row, ids in zip(padded, known, strict=True):
        row[: len(ids)] = ids
    place = {text: number for number, text in enumerate(words_of)}
    return padded[[place[text] for text in texts]]


def _trim(ids: NDArray[np.int32]) -> NDArray[np.int32]:
    return ids[:, ids.any(0)]
