"""Lists the routes, commands, environment variables, queues and tasks, as rows of offers."""

import os
import re

from common import run, signature
from django.contrib.staticfiles import finders
from django.core.management import BaseCommand, get_commands, load_command_class
from django.urls import URLResolver, get_resolver

# Single sign-on has its routes, and reads its settings, only when it is on. Nothing is contacted.
os.environ |= {
    "PORTCHECKS_OIDC_URL": "https://sso.acme.test",
    "PORTCHECKS_OIDC_CLIENT_ID": "id",
    "PORTCHECKS_OIDC_CLIENT_SECRET": "secret",
}
_OURS = re.compile(r"PORTCHECKS_\w+|(DATABASE|REDIS|EMAIL)_URL|SECRET_KEY")
_PARAMETER = re.compile(r"\(\?P<\w+>[^)]*\)|<[\w:]+>")
_STATIC_FILES = ("portchecks/checks.schema.json",)


def note_reads_of_environment():
    names, look_up = set(), type(os.environ).__getitem__

    def noting(environment, name):
        names.add(name)
        return look_up(environment, name)

    type(os.environ).__getitem__ = noting
    return names


def routes(patterns, prefix="/"):
    """A parameter's name is nothing to a client, so each is a star."""
    for each in patterns:
        path = prefix + _PARAMETER.sub("*", str(each.pattern)).strip("^$")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, path)
        elif path == "/admin/" or not path.startswith("/admin/"):
            yield f"route {path}", "has", ""


def static_files():
    return [(f"route /static/{name}", "has", "") for name in _STATIC_FILES if finders.find(name)]


def commands():
    djangos = {action.dest for action in BaseCommand().create_parser("", "")._actions}
    for name, app in get_commands().items():
        if app.startswith("portchecks."):
            parser = load_command_class(app, name).create_parser("", name)
            yield from arguments(name, [a for a in parser._actions if a.dest not in djangos])


def arguments(command, actions):
    def called(action):
        return action.option_strings[0] if action.option_strings else action.dest

    subject = f"command {command}"
    yield subject, "begins", " ".join(each.dest for each in actions if not each.option_strings)
    yield subject, "needs", " ".join(called(each) for each in actions if each.required)
    for action in actions:
        words = ["switch" if action.nargs == 0 else "value"]
        words += [f"={choice}" for choice in action.choices or ()]
        for name in action.option_strings or [action.dest]:
            yield f"{subject} {name}", "has", " ".join(words)


def celery():
    from config import celery_app

    celery_app.loader.import_default_modules()
    for name, task in celery_app.tasks.items():
        if not name.startswith("celery."):
            yield f"task {name}", "takes", signature(task.run)
    for queue in celery_app.amqp.queues:
        yield f"queue {queue}", "has", ""


def wiring(_):
    rows = [*routes(get_resolver().url_patterns), *static_files(), *commands(), *celery()]
    return rows + [(f"environment {name}", "has", "") for name in _read if _OURS.fullmatch(name)]


_read = note_reads_of_environment()
run(wiring)
