from django.conf import settings
from django.http import HttpRequest


def installation(request: HttpRequest) -> dict[str, str]:
    return {"mail_folder": settings.EMAIL_FILE_PATH}
