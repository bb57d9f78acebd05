"""Errors in the shape that each protocol's clients read."""

from collections import Counter
from typing import Any, Literal

from pydantic import BaseModel
from starlette.responses import JSONResponse, Response

from ..speech.errors import AuricleError
from ..speech.events import Error

STATUS = {
    "unauthorized": 401,
    "forbidden_origin": 403,
    "forbidden_scope": 403,
    "bad_signature": 403,
    "unknown_session": 404,
    "unknown_final": 404,
    "no_clip": 404,
    "not_found": 404,
    "fenced": 409,
    "not_held": 409,
    "no_alternative": 409,
    "profile_changed": 409,
    "cursor_expired": 410,
    "too_large": 413,
    "recognition_failed": 500,
    "session_lost": 500,
    "voice_failed": 502,
    "busy": 503,
    "interrupted": 503,
    "archive_unavailable": 503,
    "not_ready": 503,
    "store_unavailable": 503,
}
REFUSALS: Counter[str] = Counter()
"""This process's, by code, since they were last reported."""
CHAT_PATHS = ("/chat/completions", "/v1/chat/completions", "/audio/chat/completions")
OPENAI_PATHS = ("/v1/realtime", "/v1/audio/", "/v1/models", *CHAT_PATHS)
Responses = dict[int | str, dict[str, Any]]


class OpenAIError(BaseModel):
    type: Literal["server_error", "invalid_request_error"]
    code: str
    message: str
    param: None = None


class OpenAIFailure(BaseModel):
    error: OpenAIError


def _documented(model: type[BaseModel]) -> Responses:
    return {
        "4XX": {"model": model, "description": "The request is refused."},
        "5XX": {"model": model, "description": "The server is busy or has failed. A 503 has Retry-After."},
    }


ERRORS, OPENAI_ERRORS = _documented(Error), _documented(OpenAIFailure)


def error_response(error: AuricleError, path: str) -> Response:
    REFUSALS[error.code] += 1
    status = STATUS.get(error.code, 400)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(error.retry_after_s or 2)}}
    if path.startswith(OPENAI_PATHS):
        body = {"error": openai_error(error)}
    elif path == "/v1/listen":
        body = {"err_code": "INVALID_AUTH" if status == 401 else error.code, "err_msg": error.message}
    else:
        body = Error.of(error).model_dump()
    return JSONResponse(body, status, headers.get(status))


def openai_error(error: AuricleError) -> dict[str, Any]:
    return OpenAIError(
        type="server_error" if STATUS.get(error.code, 400) >= 500 else "invalid_request_error",
        code="invalid_api_key" if error.code == "unauthorized" else error.code,
        message=error.message,
    ).model_dump()
