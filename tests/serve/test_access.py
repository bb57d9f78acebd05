import base64

import httpx
import pytest
from starlette.responses import PlainTextResponse
from websockets.exceptions import InvalidStatus

from auricle.client import AuricleError, connect
from auricle.serve import keyring
from auricle.serve.access import AccessControl
from auricle.speech.settings import Settings
from benchmarks import protocols
from tests.calls import ADMIN_KEY, AUTHORIZED, KEY, OTHER_KEY, bearer, call, key_file, pcm, socket
from tests.driver import PCM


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
            assert response.status_code == (200 if key == admitted else 403)


def test_every_route_needs_a_key_and_the_right_scope(server):
    routes = httpx.get(f"{server.url}/openapi.json", headers=AUTHORIZED).json()["paths"]
    with httpx.Client(base_url=server.url) as http:
        statuses = {
            path: http.request(method, path).status_code for path in routes for method in routes[path]
        }
        assert {path for path, status in statuses.items() if status != 401} == {"/healthz", "/readyz"}
        for path, refused, admitted in [
            ("/v1/admin/rollout", KEY, ADMIN_KEY),
            ("/metrics", OTHER_KEY, KEY),
        ]:
            assert [http.get(path, headers=bearer(key)).status_code for key in (refused, admitted)] == [
                403,
                200,
            ]
        assert http.post("/chat/completions", headers=bearer(OTHER_KEY)).status_code == 403


async def test_one_key_cannot_read_or_resume_anothers_sessions(server):
    async with connect(server.url, PCM, api_key=OTHER_KEY) as session, protocols.twilio(server):
        await session.send(pcm("weather", 1))
        decision = await anext(event async for event in session if event.type.startswith("gate."))
        path, token = f"/v1/sessions/{decision.session_id}", {"token": session.opened.token}
        async with httpx.AsyncClient(base_url=server.url) as http:

            async def sees(key):
                http.headers = bearer(key)
                log = (await http.get("/v1/commits", params={"after": decision.position - 1})).text
                return (
                    decision.idempotency_key in log,
                    (await http.post(f"/v1/commits/{decision.idempotency_key}/confirm")).is_success,
                    (await http.get(f"{path}/stats", params=token)).is_success,
                    (await http.post(f"{path}/resume", params=token)).is_success,
                    (await http.get("/v1/calls")).json() == [],
                )

            assert (await sees(KEY), await sees(OTHER_KEY)) == ((False,) * 5, (True,) * 5)


def test_keys_are_rotated_without_a_restart_and_a_broken_file_locks_nobody_out(tmp_path, monkeypatch):
    def owners(content):
        file.write_text(content)
        return [grant and grant.owner for grant in map(ring.find, (old.encode(), new.encode()))]

    monkeypatch.setattr(keyring, "REREAD_S", 0)
    old, new, file = "o" * 16, "n" * 20, tmp_path / "keys.toml"
    file.write_text(key_file(team=(old, ["Ingest"])))
    ring = keyring.Keyring(Settings(keys_file=file))
    assert owners(key_file(team=(old, ["ingest"]), team_=(new, ["audio_out"]))) == ["team", "team"]
    assert owners("[[key") == ["team", "team"]
    assert owners(key_file(team=(new, ["ingest"]))) == [None, "team"]
    assert owners(key_file(team=(new, ["ingest"])) + "expires = 2020-01-01T00:00:00Z") == [None, None]


@pytest.mark.parametrize("entry", [("short", ["ingest"]), ("a-secret-of-good-length", ["root"])])
def test_a_bad_key_file_is_named_without_its_secrets(tmp_path, entry):
    (file := tmp_path / "keys.toml").write_text(key_file(team=entry))
    with pytest.raises(AuricleError, match=r"keys\.toml") as refusal:
        keyring.Keyring(Settings(keys_file=file))
    assert entry[0] not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("model", ["openai/whisper-tiny", "/etc", "http://127.0.0.1:1/model"])
async def test_a_client_cannot_choose_what_the_server_loads(server, model):
    with pytest.raises(AuricleError, match="There is no model"):
        await call(server.url, transcription={"model": model})
