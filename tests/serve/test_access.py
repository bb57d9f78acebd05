import base64

import httpx
import pytest
from starlette.responses import PlainTextResponse
from websockets.exceptions import InvalidStatus

from auricle.serve.access import AccessControl
from auricle.speech.settings import Settings
from tests.calls import AUTHORIZED, KEY, socket


def test_health_checks_are_open_and_everything_else_needs_the_key(server):
    def status(path, **options):
        return httpx.get(server.url + path, **options).status_code

    assert (status("/healthz"), status("/readyz")) == (200, 200)
    assert (status("/v1/profiles"), status("/v1/profiles", headers={"Authorization": "Bearer no"})) == (
        401,
        401,
    )
    assert (status("/v1/profiles", headers=AUTHORIZED), status("/openapi.json", headers=AUTHORIZED)) == (
        200,
        200,
    )


@pytest.mark.parametrize(
    ("options", "status"), [({"additional_headers": {}}, 401), ({"origin": "https://other.example"}, 403)]
)
async def test_a_socket_without_the_key_or_from_a_foreign_page_is_refused(server, options, status):
    with pytest.raises(InvalidStatus) as refusal:
        await socket(server, **options)
    assert refusal.value.response.status_code == status


async def test_a_listed_page_can_give_the_key_as_a_subprotocol(server):
    offer = ["auricle", "auricle-key." + base64.urlsafe_b64encode(KEY.encode()).decode().rstrip("=")]
    async with socket(
        server, additional_headers={}, origin="https://app.example", subprotocols=offer
    ) as websocket:
        assert websocket.subprotocol == "auricle"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "localhost:8000", "Origin": "null"}, 403),
        ({"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"}, 403),
    ],
)
async def test_without_a_key_only_local_programs_and_our_own_pages_get_in(headers, status):
    transport = httpx.ASGITransport(AccessControl(PlainTextResponse("in"), Settings()))
    async with httpx.AsyncClient(transport=transport) as client:
        assert (await client.get("http://localhost/v1/profiles", headers=headers)).status_code == status


@pytest.mark.parametrize(("path", "admitted"), [("/v1/commits", "agent"), ("/v1/sessions", "caller")])
async def test_a_commit_key_separates_the_rights_to_the_two_channels(path, admitted):
    access = AccessControl(PlainTextResponse("in"), Settings(api_key="caller", commit_key="agent"))
    async with httpx.AsyncClient(transport=httpx.ASGITransport(access)) as client:
        for key in ("caller", "agent"):
            response = await client.get(f"http://localhost{path}", headers={"Authorization": f"Bearer {key}"})
            assert response.status_code == (200 if key == admitted else 401)
