from django.apps import AppConfig
from django.conf import settings
from django.core.mail.utils import DNS_NAME

from portchecks.alerts.mail.identity import mail_domain


class AlertsConfig(AppConfig):
    name = "portchecks.alerts"

    def ready(self) -> None:
        # Django has no setting for this. Left alone it calls socket.getfqdn(), which has no
        # timeout, and so stalls mail just when name servers are in trouble.
        DNS_NAME._fqdn = mail_domain(settings.PORTCHECKS_BASE_URL)
