"""Spikes: stretches of a stream in which far more authors use a word than usually do.

A word is tested each time that a new author uses it, over windows that end with that post and
hold its last 4, 5, 7, ... authors. So there is no time step, a thin stream is served as well as
a busy one, and nothing that comes later changes when a spike was raised.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from moodwatch.native import inlined, kernel

Ints = NDArray[np.int64]

HOUR, DAY, WEEK = 3600, 86_400, 7 * 86_400
LIMIT = 22.0  # The log-likelihood ratio at which a spike starts a story.
FAINT = 9.0  # From here on, it may add its word to a story that there is.
_RATIO = 2.0  # Ordinary talk may be this many times a word's usual share.
_KEPT_UP = 1.25  # No window is tried beyond one that has under this many times as much.
_FEWEST_AUTHORS = 5
_LEAST_SHARE = 0.015  # Of the authors in the window.
_LEAST_HISTORY = 30  # Authors before the window.
_QUIET = 2 * HOUR  # A spike is over after this long without its word being frequent...
_QUIET_AUTHORS = 40  # ...and this many authors, which takes longer in a thin stream.
_VISIT = 900  # An author's posts this close together count once among all authors.
_NEVER = -(1 << 60)
_BITS = 31
_POST = (1 << _BITS) - 1


class Stream(NamedTuple):
    """A topic's posts in order of time."""

    times: Ints  # In seconds.
    authors: Ints  # Numbered from 0.
    texts: Ints  # Copies of a text have the same key.
    codes: NDArray[np.uint32]  # Post `n` has the words `codes[offsets[n]:offsets[n + 1]]`.
    offsets: Ints


class Spike(NamedTuple):
    """One word's spike. `first`, `faint`, `raised` and `last` are places in a `WordIndex`."""

    code: int
    first: int
    faint: int  # The use with which its score passed `FAINT`.
    raised: int  # The same for `LIMIT`, or -1.
    last: int
    score: float
    ratio: float  # Its share of authors over the usual one.


class WordIndex:
    """Every use of a word in a stream, sorted by word and then by post."""

    def __init__(self, stream: Stream) -> None:
        self.uses = np.left_shift(stream.codes, _BITS, dtype=np.int64)  # A code, then a post.
        self.uses |= np.arange(len(stream.times), dtype=np.int32).repeat(np.diff(stream.offsets))
        self.uses.sort()

    def post(self, place: int) -> int:
        """The post of one use."""
        return int(self.uses[place]) & _POST

    def posts(self, spike: Spike) -> Ints:
        """The posts of a spike, once for each use of its word."""
        return self.uses[spike.first : spike.last + 1] & _POST

    def count(self, codes: Ints, first: int, end: int) -> Ints:
        """How often each word is used from one post until another."""
        places = np.searchsorted(self.uses, [codes << _BITS | first, codes << _BITS | end])
        return np.array(places[1] - places[0])


def find_spikes(stream: Stream, index: WordIndex, since: int) -> list[Spike]:
    """The spikes found from a time on. The eight days before only say what is usual."""
    found = _scan(index.uses, stream.times, stream.authors, since)
    return [Spike._make([*map(int, row[:5]), *row[5:]]) for row in found.tolist()]


@kernel()
def _scan(uses: Ints, times: Ints, authors: Ints, since: int) -> NDArray[np.float64]:
    """A row for each spike, with the fields of `Spike`."""
    counted = np.full(len(times), _NEVER, np.int64)  # When each author last was.
    visits = np.zeros(len(times) + 1, np.int64)  # The authors before each post.
    week_ago, post = np.empty(len(times), np.int64), 0
    for now in range(len(times)):
        is_new = times[now] - counted[authors[now]] >= _VISIT
        if is_new:
            counted[authors[now]] = times[now]
        visits[now + 1] = visits[now] + is_new
        while times[post] < times[now] - WEEK - DAY // 2:
            post += 1
        week_ago[now] = post
    voted = np.zeros(len(times), np.int64)  # Each author's last use that counted.
    votes, places = np.empty(len(times), np.int64), np.empty(len(times), np.int64)
    found, spikes = np.empty((len(uses) // _FEWEST_AUTHORS + 1, 7)), 0
    at = 0
    while at < len(uses):
        code, count = uses[at] >> _BITS, 0
        if uses[min(at + _FEWEST_AUTHORS, len(uses)) - 1] >> _BITS != code:
            at += 1  # Most words are this rare.
            continue
        while at < len(uses) and uses[at] >> _BITS == code:
            post = uses[at] & _POST
            earlier = voted[uint64(authors[uint64(post)])]
            if earlier >> _BITS != code or times[post] - times[earlier & _POST] >= DAY // 2:
                voted[uint64(authors[uint64(post)])] = uses[uint64(at)]
                votes[uint64(count)], places[uint64(count)] = post, at
                count += 1
            at += 1
        if count >= _FEWEST_AUTHORS:
            new = _follow(votes[:count], times, visits, week_ago, since, found[spikes:])
            for spike in found[spikes : spikes + new]:
                spike[0] = code
                following = places[int(spike[4]) + 1] if spike[4] + 1 < count else at
                for field in range(1, 5):
                    if spike[field] >= 0:
                        spike[field] = places[int(spike[field])]
                spike[4] = _last_repeat(uses, times, int(spike[4]), following)
            spikes += new
    return found[:spikes]


@inlined
def _last_repeat(uses: Ints, times: Ints, last: int, end: int) -> int:
    """A spike goes on for as long as its authors keep using its word."""
    while last + 1 < end and times[uses[last + 1] & _POST] - times[uses[last] & _POST] < _VISIT:
        last += 1
    return last


@inlined
def _follow(
    votes: Ints, times: Ints, visits: Ints, week_ago: Ints, since: int, found: NDArray[np.float64]
) -> int:
    """Write the spikes of one word, and say how many there are. `votes` are the posts in which
    an author uses it for the first time in twelve hours; the spikes' places are among these.
    """
    spikes = oldest = floor = first = last = 0
    is_open, usual = False, 0.0
    for now in range(_FEWEST_AUTHORS - 1, len(votes)):
        post = votes[now]
        while votes[oldest] < week_ago[post]:
            oldest += 1
        if times[post] < since:
            continue
        if is_open:
            is_quiet = times[post] - times[votes[last]] > _QUIET
            is_quiet &= visits[post] - visits[votes[last]] > _QUIET_AUTHORS
            if is_quiet or times[post] - times[votes[int(found[spikes - 1, 2])]] > DAY:
                is_open, floor = False, last + 1
        history = visits[post] - visits[week_ago[post]] + 1
        lately = visits[post + 1] - visits[votes[now - 4] + 1] + 1  # For its last four authors.
        if lately * max(_LEAST_SHARE, 2.5 * (usual if is_open else (now - oldest) / history)) > 4:
            continue
        if not is_open or found[spikes - 1, 3] < 0:
            start, share, score = _best_window(votes, now, floor, oldest, times, visits, week_ago)
            if score >= FAINT and not is_open:
                found[spikes, 2], found[spikes, 3], found[spikes, 5] = now, -1, -1
                is_open, spikes = True, spikes + 1
                first, usual = start, share
            if score >= LIMIT:
                found[spikes - 1, 3] = now
                first, usual, found[spikes - 1, 5] = start, share, -1
        if is_open:
            expected = usual * (visits[post + 1] - visits[votes[first]] + 1)
            score = _surprise(now - first + 1, _RATIO * expected)
            if score > found[spikes - 1, 5]:
                found[spikes - 1, 1], found[spikes - 1, 4], last = first, now, now
                found[spikes - 1, 5], found[spikes - 1, 6] = score, (now - first + 1) / expected
    return spikes


@inlined
def _best_window(
    votes: Ints, now: int, floor: int, oldest: int, times: Ints, visits: Ints, week_ago: Ints
) -> tuple[int, float, float]:
    """The first vote of the most surprising window, the word's usual share, and the score.

    A window starts no earlier than the vote `floor`. Those from `oldest` on say what is usual.
    """
    best, size, post = (now, 0.0, 0.0), _FEWEST_AUTHORS, votes[now]
    while now - size + 1 >= max(floor, oldest):
        first = now - size + 1
        start, authors = times[votes[first]], visits[post + 1] - visits[votes[first]] + 1
        among, authors = visits[votes[first]] - visits[week_ago[post]], max(authors, size)
        if times[post] - start > DAY or among < _LEAST_HISTORY:
            break
        share = (first - oldest + 1 + np.sqrt(first - oldest)) / among  # At most, with so few.
        expected = _RATIO * share * authors
        if size < _KEPT_UP * expected:
            break
        bar = max(FAINT, best[2])
        may_pass = (size - expected) ** 2 > 2 * expected * bar  # A bound that needs no logarithm.
        if may_pass and size >= _LEAST_SHARE * authors and _surprise(size, expected) > bar:
            share = max(share, _habit(votes, times, visits, start, times[post]))
            score = _surprise(size, _RATIO * share * authors)
            if score > best[2]:
                best = first, share, score
        size += 1 + size // 4
    return best


@inlined
def _habit(votes: Ints, times: Ints, visits: Ints, start: int, end: int) -> float:
    """The word's highest share in the day before a window, in the window's hours of the last
    seven days together, and in those hours a week ago: greetings and weekly tags are no news.
    """
    uses, among = _between(votes, times, visits, start - DAY, start)
    highest, all_uses, all_among = uses / (among + _LEAST_HISTORY), 0, 0
    for back in range(DAY, WEEK + 1, DAY):
        until = min(end + HOUR - back, start)
        uses, among = _between(votes, times, visits, start - HOUR - back, until)
        all_uses, all_among = all_uses + uses, all_among + among
    return max(highest, all_uses / (all_among + _LEAST_HISTORY), uses / (among + _LEAST_HISTORY))


@inlined
def _between(votes: Ints, times: Ints, visits: Ints, start: int, end: int) -> tuple[int, int]:
    """The word's authors, and all authors, from one time until another."""
    first, last = _place(times, start), _place(times, end)
    return _place(votes, last) - _place(votes, first), visits[last] - visits[first]


@inlined
def _place(ordered: Ints, value: int) -> int:
    """`np.searchsorted`, which is slow to compile."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _surprise(count: float, expected: float) -> float:
    """The Poisson log-likelihood ratio of a count above what was expected."""
    return float(count * np.log(count / expected) - count + expected) if count > expected else 0.0
