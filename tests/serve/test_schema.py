"""The HTTP API against its own OpenAPI document, with requests that fit it and requests that do not."""

from functools import reduce
from operator import getitem

import httpx
import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.calls import ADMIN_KEY, bearer
from tests.driver import PCM

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
WAITS_FOR_A_CALL = "/v1/calls/{call_id}/events"
ALIASES = ("/chat/completions", "/audio/chat/completions")
EXAMPLES = 8


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, headers=bearer(ADMIN_KEY), timeout=60) as client:
        yield client
        client.post("/v1/admin/rollout", json={"action": "normal"})
        while client.post("/v1/admin/rollout", json={"action": "rollback"}).is_success:
            pass


@pytest.fixture(scope="module")
def document(http):
    return http.get("/openapi.json").json()


def references(node):
    for name, child in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield from [child] if name == "$ref" else references(child)


def test_the_document_is_valid_and_has_every_body_and_error(document):
    schemathesis.openapi.from_dict(document).validate()
    assert all(reduce(getitem, reference.split("/")[1:], document) for reference in references(document))
    paths = document["paths"]
    assert all({"4XX", "5XX"} < set(each["responses"]) for path in paths.values() for each in path.values())
    bodiless = {name for name, path in paths.items() if "post" in path and "requestBody" not in path["post"]}
    assert bodiless == {"/v1/sessions/{session_id}/resume", "/v1/commits/{key}/{answer}"}


def test_no_request_fails_the_server_and_every_answer_is_as_documented(server, http, document, subtests):
    def close(opened):
        path = f"/v1/sessions/{opened['session_id']}/messages"
        http.post(path, params={"token": opened["token"]}, json={"type": "session.close"})

    def check(case):
        headers = bearer(ADMIN_KEY)
        if case.path.startswith("/v1/sessions/") and case.path_parameters["session_id"].isascii():
            case.path_parameters["session_id"] = session["session_id"]
            headers["Auricle-Session-Token"] = session["token"]
        if case.path == "/v1/commits":
            case.query = (case.query or {}) | {"wait_s": 0}
        if case.path.endswith("/expect"):  # A good one would wait for its call.
            case.body = [case.body] if isinstance(case.body, dict) else case.body
        if isinstance(case.body, dict) and case.body.get("stream"):  # It would take as long as its audio.
            case.body["stream"] = False
        response = case.call(base_url=server.url, headers=headers, timeout=60)
        if response.status_code == 201:
            close(response.json())
        case.validate_response(response, checks=CHECKS)

    session = http.post("/v1/sessions", json={"contract": PCM.model_dump()}).json()
    try:
        for found in schemathesis.openapi.from_dict(document).get_all_operations():
            if (operation := found.ok()).path in (WAITS_FOR_A_CALL, *ALIASES):
                continue
            if operation.path.endswith("/events"):  # Only then does its stream end.
                close(session)
            cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
            with subtests.test(operation.label):
                settings(max_examples=EXAMPLES, phases=[Phase.generate])(given(cases)(check))()
    finally:
        close(session)
