from django.core.asgi import get_asgi_application

_django = get_asgi_application()

# These need the models.
from portchecks.operations import watchdog  # noqa: E402
from portchecks.web.middleware import with_body_limit  # noqa: E402

application = with_body_limit(_django)
watchdog.start(part="the web server")
