"""Everything that moves before a still camera, followed together."""

import numpy as np

from modeseek._core.arrays import Array
from modeseek._video.background import LEAST_AREA, Foreground
from modeseek._video.blobs import label_blobs
from modeseek.tracking._ownership import (
    AREA,
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    YY,
    X,
    bin_colours,
    count_colours,
    give_whole_blobs,
    place_all,
    share_out,
    sum_moments,
)
from modeseek.tracking._silhouette import YOUNG, Silhouette
from modeseek.tracking._state import Box

# Fitted on PETS 2009, played forwards and backwards.
_TOUCHING = 0.08  # the share of an ellipse that puts it in a blob
_PART = 0.3  # the share of a second blob that shows two things
_WHOLE = 0.8  # if together they fill so much of the area
_PARTED = 3  # for so many frames
_GROWTH = 1.7  # the most of its own area that one takes whole
_IDLE = 0.3  # the share of its area that one must add to its neighbours
_MOST_IDLE = 15  # frames, after which an unnamed one is dropped
_MOST_HIDDEN = 25  # likewise
_SCRAP = 0.5  # the share of a neighbour's area under which a blob is a part of it
_ALIKE = 0.64  # the likeness of colours at which a missing one is back
_SURE = 0.88  # and for taking the place of a bystander
_SAME = 0.93  # the same for one that left the frame
_SWAPPED = 0.052  # the gain in likeness that shows a swap
_SETTLED = 4  # frames alone, before that is judged
_DEEP = 0.8  # the share of their two areas that a blob has if one hides part of the other
_PROVEN = 4  # frames alone and clear of the edge, after which one is no scrap
_NEWCOMER = 20  # frames within which one can be a missing one
_FILLED = 0.3  # the share of a user's box that its object fills
_SPANNED = 0.6  # and spans
_BEYOND = 0.5  # the most of its area that lies above or below it
_BESIDE = 1.3  # and in all, as another may walk beside it
_REMEMBERED = 60  # frames alone, after which a crossing is settled
_MOST_MEMBERS = 500  # past which a frame is noise
_FOR_EVER = 10**6  # frames


class Crowd:
    """Silhouettes that share out the foreground, whether or not anyone asked for them."""

    def __init__(self, count: int | None = None) -> None:
        self.members: list[Silhouette] = []
        self.present: list[Silhouette] = []
        self._count = count  # of things that never leave, if it is known

    def update(self, foreground: Foreground) -> None:
        """Move the members and take in newcomers. `owners` then counts `present` from 1."""
        self._foreground, self._bins = (
            foreground,
            bin_colours(foreground.picture, foreground.labels),
        )
        self.present = [one for one in self.members if not one.has_left]
        for one in self.members:
            one.n_hidden += one.has_left
        self.owners, self._n_spare = np.zeros(self._bins.shape, np.int32), LEAST_AREA
        if self.present:
            self._share(self._place())
        if self._n_spare >= LEAST_AREA and foreground.n_blobs and len(self.members) < _MOST_MEMBERS:
            self._welcome()
        for one in self.members:
            if not (one.is_lost or self._take_back(one)):
                self._undo_swap(one)
        self.members = [one for one in self.members if not _is_forgotten(one)]

    def adopt(self, box: Box) -> Silhouette | None:
        """A silhouette for a user's box, if that is round a whole thing that moves."""
        x, y, width, height = box
        labels = self._foreground.labels
        window = tuple(
            slice(max(round(a), 0), max(round(a + b), 0)) for a, b in ((y, height), (x, width))
        )
        mine = np.zeros(labels.shape, np.int32)
        mine[window] = labels[window] > 0
        sums = sum_moments(mine, 1)
        area, left, top, right, bottom = sums[0, [AREA, LEFT, TOP, RIGHT, BOTTOM]]
        if (
            area < max(_FILLED * width * height, LEAST_AREA)
            or (right - left) * (bottom - top) < _SPANNED * width * height
        ):
            return None
        # A part of a larger thing, such as a face, has that thing's pixels beyond it.
        blob = np.bincount(labels[window].ravel())[1:].argmax() + 1
        is_given = np.array([False] + [one.identity.is_given for one in self.present])
        beyond = (labels == blob) & (mine == 0) & ~is_given[self.owners]
        if beyond.sum() > _BESIDE * area or beyond[:, window[1]].sum() > _BEYOND * area:
            return None
        one = Silhouette(sums[0], self._count_colours(mine, sums)[0])
        one.identity.is_given, one.n_seen = True, YOUNG
        one.fit_to(box)
        for other in list(self.members):
            if (
                not other.identity.is_given
                and 0 <= other.place.real - x <= width
                and 0 <= other.place.imag - y <= height
            ):
                self.members.remove(other)
                one.velocity = other.velocity
        self.members.append(one)
        return one

    def _place(self) -> Array:
        """The members' ellipses, each moved to where it explains most."""
        present = self.present
        priors = [one.predict() for one in present]
        ellipses = np.array(
            [[*prior[:2], *one.spread] for one, prior in zip(present, priors, strict=True)]
        )
        self._looks = np.array([one.identity.look for one in present])
        order = sorted(range(len(present)), key=lambda me: (present[me].n_hidden, -priors[me][1]))
        place_all(self._bins, ellipses, self._looks, np.array(priors), np.array(order))
        return ellipses

    def _share(self, ellipses: Array) -> None:
        """Give each member its pixels to learn from."""
        present, (_, labels, n_blobs, _) = self.present, self._foreground
        self.owners, inside, sizes = share_out(self._bins, labels, n_blobs, ellipses, self._looks)
        areas = np.array([one.area for one in present])
        touches = inside > np.minimum(_TOUCHING * areas[:, None], 0.5 * sizes)
        self._join_scraps(touches)
        meets = (touches @ touches.T) & ~np.eye(len(present), dtype=bool)
        are_alone = (~meets.any(axis=1)).tolist()
        at_edge = [one.is_at_edge(labels.shape) for one in present]
        wholes = np.full(n_blobs + 1, -1, np.int32)
        for me, one in enumerate(present):
            if are_alone[me]:
                parts = touches[me].nonzero()[0]
                if (takes := _take_whole(one, sizes[parts], is_at_edge=at_edge[me])) is not None:
                    wholes[parts] = takes * (me + 1)
        give_whole_blobs(self.owners, labels, wholes)
        sums = sum_moments(self.owners, len(present))
        colours = count_colours(self._bins, self.owners, sums, ellipses)
        self._n_spare = sizes.sum() - sums[:, AREA].sum()
        ranks = [
            (_is_proven(one), owned) for one, owned in zip(present, sums[:, AREA], strict=True)
        ]
        for me, one in enumerate(present):
            others, is_idle = meets[me].nonzero()[0], one.n_idle == _FOR_EVER
            for other in others:
                if (touches[me] | touches[other]) @ sizes < _DEEP * (one.area + areas[other]):
                    one.partners.add(present[other])
            # One that adds little to what stronger ones explain is behind them, or a part of them.
            if stronger := [other for other in others if ranks[other] > ranks[me]]:
                spare = touches[[me, *stronger]].any(axis=0) @ sizes - areas[stronger].sum()
                is_idle = spare < max(
                    _IDLE * one.area, 0 if ranks[me][0] else _SCRAP * areas[stronger].max()
                )
            one.n_idle = (
                one.n_idle + 1 if is_idle else 0 if are_alone[me] else max(one.n_idle - 2, 0)
            )
        for me, (one, own) in enumerate(zip(present, sums.tolist(), strict=True)):
            place = complex(ellipses[me, 0], ellipses[me, 1])
            one.observe(place, own, colours[me], is_alone=are_alone[me], is_at_edge=at_edge[me])

    def _join_scraps(self, touches: Array) -> None:
        """Newcomers in one blob are parts of one thing, and the largest takes them all."""
        present = self.present
        new = sorted(
            (me for me, one in enumerate(present) if not _is_proven(one)),
            key=lambda me: present[me].area,
        )
        for rank, me in enumerate(new):
            if larger := [
                other for other in new[rank + 1 :] if (touches[me] & touches[other]).any()
            ]:
                touches[larger[-1]] |= touches[me]
                touches[me], present[me].n_idle, present[larger[-1]].n_seen = False, _FOR_EVER, 1

    def _welcome(self) -> None:
        """Start a silhouette on what nothing explains, unless it is a scrap of one near by."""
        is_spare = (self._bins >= 0) & (self.owners == 0)
        labels, count = label_blobs(is_spare.astype(np.float32), 0.5, LEAST_AREA)
        if not count:
            return
        labels *= is_spare
        sums = sum_moments(labels, count)
        colours = self._count_colours(labels, sums)
        owners = np.full(count + 1, -1, np.int32)
        for at in np.argsort(-sums[:, AREA])[:_MOST_MEMBERS]:
            new = Silhouette(sums[at], colours[at])
            seen = (one for one in self.members if not one.is_lost)
            if not any(
                new.area < _SCRAP * one.area and abs(new.place - one.place) < 2 * one.size
                for one in seen
            ):
                new.partners = {
                    one for one in self.members if abs(new.place - one.place) < 2 * one.size
                }
                self.members.append(new)
                self.present.append(new)
                owners[at + 1] = len(self.present)
        give_whole_blobs(self.owners, labels, owners)

    def _take_back(self, one: Silhouette) -> bool:
        """Give a newcomer the identity of the likest one that is missing, if it could be that."""
        if one.identity.is_reported or (one.n_seen >= _NEWCOMER and not self._count):
            return False
        # If all of a known count have been found, a newcomer can only be one of them.
        is_full = sum(other.identity.is_named for other in self.members) == self._count
        best, most = None, 0.0
        for other in self.members:
            is_missing = other.is_lost and (
                other.identity.is_reported if one.identity.is_named else other.identity.is_named
            )
            if (
                is_missing
                and 0.5 < one.area / other.whole_area < 2
                and (is_full or other.could_reach(one.place))
            ):
                least = (
                    0
                    if is_full
                    else _SAME
                    if other.has_left
                    else _SURE
                    if one.identity.is_named
                    else _ALIKE
                )
                if (margin := other.identity.compare(one.colours) - least) > most:
                    best, most = other, margin
        if best:
            one.identity, best.identity = best.identity, one.identity
            one.n_alone, best.n_hidden = best.n_alone, _FOR_EVER
        return best is not None

    def _undo_swap(self, one: Silhouette) -> None:
        """Exchange identities with one that it crossed, if their colours then fit better."""
        if one.n_free < _SETTLED:
            return
        for other in [
            other for other in self.members if other in one.partners and not other.has_left
        ]:
            own, theirs = one.identity, other.identity
            gain = theirs.compare(one.colours) - own.compare(one.colours)
            if other.n_free:
                gain += own.compare(other.colours) - theirs.compare(other.colours)
            if gain > _SWAPPED * (1 if other.n_free else 2) and own.is_named and theirs.is_named:
                one.identity, other.identity = theirs, own
        if one.n_free > _REMEMBERED:
            one.partners.clear()

    def _count_colours(self, labels: Array, sums: Array) -> Array:
        return count_colours(self._bins, labels, sums, sums[:, X : YY + 1].copy())


def _take_whole(one: Silhouette, sizes: Array, *, is_at_edge: bool) -> Array | None:
    """Which of its blobs are wholly its own, or None if its ellipse decides."""
    total, is_given = sizes.sum(), one.identity.is_given
    is_parted = len(sizes) > 1 and np.sort(sizes)[-2] > _PART * total and total > _WHOLE * one.area
    one.n_parted = (one.n_parted + 1) * is_parted
    if one.n_parted >= _PARTED and not is_given:
        one.n_seen, one.area = 1, sizes.max()
        return np.arange(len(sizes)) == sizes.argmax()
    is_growing = one.n_seen < YOUNG or is_at_edge
    return np.ones(len(sizes), bool) if is_growing or total < _GROWTH * one.area else None


def _is_proven(one: Silhouette) -> bool:
    return one.identity.is_given or one.n_alone >= _PROVEN


def _is_forgotten(one: Silhouette) -> bool:
    if one.identity.is_given:
        return False
    if one.n_idle > min(one.n_alone, _MOST_IDLE):
        return True
    patience = (
        min(one.n_seen // 2, _MOST_HIDDEN) if one.identity.is_named and not one.has_left else 0
    )
    return one.n_hidden > patience
