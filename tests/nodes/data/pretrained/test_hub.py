"""Downloads, through the real client and a server that is only a function."""

from importlib import import_module

import huggingface_hub
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http

from gradwire.engine.errors import GradwireError
from gradwire.nodes.data.pretrained.hub import BUILT_IN_MODELS, fetch
from gradwire.nodes.data.pretrained.model_files import optional_json

# The client changed its HTTP library in version 2.
httpx = import_module("httpx" if huggingface_hub.__version__.startswith("1.") else "httpx2")


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Has the client's requests answered with a status and headers. Gives the list of those requests."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.delenv("HF_TOKEN", raising=False)

    def start(status, **headers):
        def answer(request):
            requests.append(request)
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            return httpx.Response(status, headers=named, content=b"{}")

        requests = []
        huggingface_hub.set_client_factory(lambda: httpx.Client(transport=httpx.MockTransport(answer)))
        return requests

    yield start
    huggingface_hub.set_client_factory(_http.default_client_factory)


@pytest.mark.parametrize(
    ("name", "revision"),
    [*((name, one.revision) for name, one in BUILT_IN_MODELS.items()), ("a/b", "main"), ("a/b@v2", "v2")],
)
def test_a_built_in_model_is_fetched_at_its_pinned_commit_and_only_once(name, revision, serve):
    commit = revision if len(revision) == 40 else "1" * 40
    requests = serve(200, x_repo_commit=commit, etag="e", content_length="2")
    assert fetch(name).read_bytes() == b"{}"
    assert {request.url.path for request in requests} == {
        f"/{name.partition('@')[0]}/resolve/{revision}/model.safetensors"
    }
    requests.clear()
    assert fetch(name).parent.name == commit and not requests


@pytest.mark.parametrize(
    ("status", "headers", "token", "said"),
    [
        (401, {"x_error_message": "Invalid credentials in Authorization header"}, "variable", "stale.*unset HF_TOKEN"),
        (401, {}, "file", "stale.*hf auth logout"),
        (401, {"x_error_code": "GatedRepo"}, "", "a/b is a gated model.*huggingface.co/a/b"),
        (403, {"x_error_code": "GatedRepo"}, "variable", "a/b is a gated model"),
        (401, {}, "", "no public model a/b"),
        (404, {"x_error_code": "RepoNotFound"}, "variable", "no public model a/b"),
        (404, {"x_error_code": "RevisionNotFound"}, "", "no revision main"),
        (404, {"x_error_code": "EntryNotFound"}, "", "no model a/b with a model.safetensors"),
    ],
)
def test_a_refusal_names_its_cause(status, headers, token, said, serve, monkeypatch, tmp_path):
    if token == "variable":
        monkeypatch.setenv("HF_TOKEN", "made_up")
    elif token == "file":
        (tmp_path / "token").write_text("made_up")
    serve(status, **headers)
    with pytest.raises(GradwireError, match=said) as caught:
        fetch("a/b")
    assert "made_up" not in str(caught.value)


def test_a_model_may_lack_an_optional_file_but_a_refusal_is_not_taken_for_that(serve):
    serve(404)
    assert optional_json("hub:a/b", "modules.json", list) == []
    serve(403, x_error_code="GatedRepo")
    with pytest.raises(GradwireError, match="gated"):
        optional_json("hub:a/b", "modules.json", list)
