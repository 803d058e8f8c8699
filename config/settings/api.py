from config.settings.environment import count

API_APPS = ["portchecks.api", "drf_spectacular", "drf_spectacular_sidecar"]
PORTCHECKS_API_REQUESTS_PER_MINUTE = count("PORTCHECKS_API_REQUESTS_PER_MINUTE", 1200)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["portchecks.api.access.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["portchecks.api.access.TokenAllows"],
    "DEFAULT_THROTTLE_CLASSES": ["portchecks.api.access.PerToken"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "portchecks.api.paging.ById",
    "DEFAULT_SCHEMA_CLASS": "portchecks.api.schema.SchemaWithErrors",
    "EXCEPTION_HANDLER": "portchecks.api.errors.as_error",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Portchecks",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],  # Choices stay with their fields, where two may share a name.
    "SERVE_AUTHENTICATION": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "ENABLE_DJANGO_DEPLOY_CHECK": False,  # A test validates the schema.
}
