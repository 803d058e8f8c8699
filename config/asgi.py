from django.core.asgi import get_asgi_application

application = get_asgi_application()

from portchecks.operations import watchdog  # noqa: E402 (It needs the models.)

watchdog.start()
