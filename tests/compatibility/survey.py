"""Asks a restored installation what it reads, and what it offers."""

from tests.compatibility import offers, shapes


def read(product, kept):
    """The answers that hold stored data, and the documents that show formats."""
    found = product.inside("read.py", kept)
    return found["answers"], found["documents"]


def offers_of(product, kept, python_names):
    """All but the webhook's and `sweep --json`, which need workers."""
    return {
        **shapes.of_documents(read(product, kept)[1]),
        **_from_rows(product.inside("wiring.py", None)),
        **_from_rows(product.inside("describe_names.py", python_names)),
    }


def python_names_in(released):
    return sorted({subject.split()[1] for subject, _ in offers.only(released, "python")})


def _from_rows(rows):
    return {(subject, rule): words.split() for subject, rule, words in rows}
