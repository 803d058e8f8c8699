from config.settings.environment import DATA_DIR, env

if env.str("EMAIL_URL", ""):
    globals().update(env.email_url("EMAIL_URL"))
else:
    EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    EMAIL_FILE_PATH = DATA_DIR / "mail"

EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("PORTCHECKS_FROM_EMAIL", "Portchecks <portchecks@localhost>")
