import pytest
from hypothesis import given
from hypothesis import strategies as st

from refold.runtime.models.replies.redaction import ERROR_CHARS, Redactor

SECRET = "q7Zx19secretvalue42"


@pytest.mark.parametrize(
    "message",
    [
        f"cannot reach https://me:{SECRET}@host/v1",
        f"cannot reach https://host/v1?api-key={SECRET}&x=1",
        f"{{'authorization': 'Bearer {SECRET}'}}",
        f"The canonical string should have been 'host:h\nx-amz-security-token:{SECRET}\n'",
        f"{{'x-amz-security-token': '{SECRET}'}}",
        f"Incorrect API key provided: sk-proj-{SECRET}.",
        f"bad token bedrock-api-key-{SECRET}==",
    ],
)
def test_whatever_is_shaped_like_a_key_is_hidden_in_errors(message):
    assert SECRET not in Redactor().error(message)


@pytest.mark.parametrize("url", [f"http://me:{SECRET}@host/v1", f"http://host/v1?api-key={SECRET}"])
def test_a_secret_in_an_address_is_hidden_wherever_it_is_echoed(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert Redactor().error(f"wrong password {SECRET}") == "wrong password [hidden]"


def test_a_key_is_hidden_before_a_long_error_is_cut(monkeypatch):
    monkeypatch.setenv("MY_LAB_API_KEY", SECRET)
    assert SECRET[:6] not in Redactor().error("x" * (ERROR_CHARS - 9) + SECRET + "y" * 50)


def test_a_token_signed_from_aws_credentials_is_hidden_in_a_reply():
    assert Redactor().reply(f"Bearer bedrock-api-key-{SECRET}+/== is yours") == "Bearer [hidden] is yours"


def test_a_local_servers_plain_word_of_a_key_does_not_spoil_a_proof(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "placeholder")
    assert Redactor().reply("exact placeholder_lemma") == "exact placeholder_lemma"


@given(st.text(st.characters(), max_size=2000))
def test_an_error_is_one_short_printable_line(text):
    line = Redactor().error(text + "\x1b[2J\ud800")
    assert line.isprintable()
    assert len(line) <= ERROR_CHARS + 1
