"""Errors as HTTP responses."""

from starlette.responses import Response

from ..speech.errors import AuricleError
from ..speech.events import Error

STATUS = {
    "unauthorized": 401,
    "forbidden_origin": 403,
    "unknown_session": 404,
    "fenced": 409,
    "too_large": 413,
    "session_lost": 500,
    "busy": 503,
    "not_ready": 503,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


def error_response(error: AuricleError) -> Response:
    status = STATUS.get(error.code, 400)
    return Response(Error.of(error).model_dump_json(), status, HEADERS.get(status), "application/json")
