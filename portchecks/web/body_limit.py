"""Django stores a whole request before any view sees it, so the limit must come before Django."""

from typing import Any

from portchecks.inventory.importing.entries import MAX_FILE_MB

_MAX_BYTES = (MAX_FILE_MB + 1) << 20
_REFUSAL = (
    b'{"error": {"code": "too_large", "message": "The limit is %d MB.", "fields": {}}}'
    % MAX_FILE_MB
)


def with_body_limit(application: Any) -> Any:
    async def limited(scope: dict[str, Any], receive: Any, send: Any) -> None:
        declared, received = int(dict(scope.get("headers", ())).get(b"content-length", 0)), 0

        async def counting() -> Any:
            nonlocal received
            if declared <= _MAX_BYTES:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= _MAX_BYTES:
                    return message
            headers = [(b"content-type", b"application/json"), (b"connection", b"close")]
            await send({"type": "http.response.start", "status": 413, "headers": headers})
            await send({"type": "http.response.body", "body": _REFUSAL})
            return {"type": "http.disconnect"}

        await application(scope, counting, send)

    return limited
