"""The list of what a release offers to programs, and what it takes to keep each offer.

In memory it maps (subject, rule) to words. In a file, each line is `subject | rule | words`.
"""

import ast

HAS = "has"  # These words, and perhaps more. With no words, the subject only has to exist.
NEEDS = "needs"  # No word beyond these.
BEGINS = "begins"  # These words in this order, and perhaps more after them.
TAKES = "takes"  # Every call that this signature took.

# Only an installation with workers shows these.
LIVE_AREAS = ("sweep", "webhook")


def as_text(offers):
    lines = (f"{subject} | {rule} | {' '.join(words)}" for (subject, rule), words in offers.items())
    return "".join(f"{line.removesuffix(' | ')}\n" for line in sorted(lines))


def parse(text):
    rows = ([*line.split(" | "), ""] for line in text.splitlines())
    return {(subject, rule): words.split() for subject, rule, words, *_ in rows}


def only(offers, *areas):
    """An area is the first word of a subject."""
    return {key: words for key, words in offers.items() if key[0].split()[0] in areas}


def broken(released, today):
    """A sentence for each released offer that is not kept."""
    sentences = []
    for (subject, rule), before in released.items():
        now = today.get((subject, rule))
        if why := "is gone" if now is None else _RULES[rule](before, now):
            sentences.append(f"{subject} {why}")
    return list(dict.fromkeys(sentences))


def _has(before, now):
    lost = [word for word in before if word not in now]
    return lost and f"has lost {', '.join(lost)}"


def _needs(before, now):
    new = [word for word in now if word not in before]
    return new and f"now needs {', '.join(new)}"


def _begins(before, now):
    return now[: len(before)] != before and f"was {' '.join(before)}, and is {' '.join(now)}"


def _takes(before, now):
    before, now = " ".join(before), " ".join(now)
    return not _Signature(now).covers(_Signature(before)) and f"took {before}, and takes {now}"


class _Signature:
    def __init__(self, text):
        found = ast.parse(f"def f{text}: ...").body[0].args
        # A name that callers cannot use may change.
        self.by_place = [*range(len(found.posonlyargs)), *(each.arg for each in found.args)]
        self.by_name = {each.arg for each in found.args + found.kwonlyargs}
        self.any_more, self.any_name = bool(found.vararg), bool(found.kwarg)
        self.required = {*self.by_place[: len(self.by_place) - len(found.defaults)]} | {
            each.arg
            for each, default in zip(found.kwonlyargs, found.kw_defaults, strict=True)
            if default is None
        }

    def covers(self, old):
        return (
            self.by_place[: len(old.by_place)] == old.by_place
            and self.by_name >= old.by_name
            and self.required <= old.required
            and self.any_name >= old.any_name
            # A new place would take the first of the extra arguments.
            and (not old.any_more or (self.any_more and self.by_place == old.by_place))
        )


_RULES = {HAS: _has, NEEDS: _needs, BEGINS: _begins, TAKES: _takes}
