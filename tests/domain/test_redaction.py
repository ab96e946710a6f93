import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.domain.text.redaction import redact

seeded = settings(derandomize=True, deadline=None, max_examples=300)

FRAGMENTS = [
    *("password", "token", "API_KEY", "Bearer ", "https://", "sk-", "ghp_", "AKIA", "[redacted 8 chars]", "redacted"),
    *("hunter22", "ABCDEFGH12345678", "=", ": ", ":", "@", '"', "'", "\\", " ", "\n", "(", "]", "-", ".", "/", "é"),
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("export DB_PASSWORD=% && run", "swordfish"),
        ("password: %", "supersecret"),
        ("POSTGRES_PASSWORD=%", "password"),
        ("GITEA_TOKEN=%", "abcdefgh"),
        ("STRIPE_KEY=%", "0a1b2c3d"),
        ("password: %\nuser: me", "hunter22"),
        ("token = %", "0a1b2c3d4e"),
        ("aws_secret_access_key = %", "wJal/K7MD+bPx"),
        ('{"apiKey": "%", "n": 1}', "two words"),
        ('{\\"client_secret\\": \\"%\\"}', "0a1b2c3d"),
        ("password: str = '%'", "it\\'s mine"),
        ("env['AUTH_TOKEN'] = '%'", "0a1b2c3d"),
        ("token = login(password='%')", "hunter22"),
        ("run --password=% -v", "hunter22"),
        ("curl -H 'Authorization: Bearer %'", "a.b-c"),
        ("sent with bearer %.", "0a1b2c3d4e=="),
        ("Authorization: Basic %", "bWU6eW91"),
        ("postgres://me:%@db/shop", "p@ss:word"),
        ("redis://:%@cache", "pw"),
        ("the key % failed", "sk-ant-" + "a1" * 10),
        ("(%)", "ghp_" + "a1" * 18),
        ("%", "github_pat_" + "a1_" * 9),
        ("id %", "AKIA" + "A1" * 8),
        ("-----BEGIN RSA PRIVATE KEY-----%-----END RSA PRIVATE KEY-----", "\nabc\ndef\n"),
    ],
)
def test_a_secret_goes_and_the_text_around_it_stays(template, secret):
    assert redact(template.replace("%", secret), []) == template.replace("%", f"[redacted {len(secret)} chars]")


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens = 100",
        "input_tokens: 160400",
        "token = lexer.next_token()",
        "token = tokens[0]",
        "token = current",
        "self.password = password",
        "connect(password=settings.db_password, token=None)",
        "def login(password: str, api_key: Source | None = None):",
        "if token == expected_value:",
        "api_key_env: OPENAI_API_KEY",
        "GH_TOKEN=$GH_TOKEN API_KEY=${KEY} PASSWORD=<yours>",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "Use Bearer authentication with a bearer token.",
        "a task-runtime-setting, risk-assessment-notes and sk-learn",
        "http://localhost:3000/@me and git@github.com:acme/shop.git",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_ordinary_code_and_prose_are_left_alone(text):
    assert redact(text, ["", "x"]) == text


def test_held_credentials_that_overlap_go_whole():
    assert redact("<abcdefgh>", ["abcdef", "cdefgh\n"]) == "<[redacted 8 chars]>"


@seeded
@given(texts, st.text("QZ9$.*+\\", min_size=4), texts)
def test_a_held_credential_never_survives(before, secret, after):
    assert secret not in redact(before + secret + after, [secret])


@seeded
@given(texts, st.lists(st.sampled_from(FRAGMENTS), max_size=2))
def test_a_second_pass_changes_nothing(text, held):
    once = redact(text, held)

    assert redact(once, held) == once


@pytest.mark.parametrize(
    "unit",
    ["a", " ", "token", "token=", "token:a ", 'token="\\', "://a:", "eyJa-", "sk-", "bearer ", "PRIVATE KEY-----"],
)
def test_a_long_repetitive_text_does_not_hang_it(unit):
    assert redact(f"password={unit * (300_000 // len(unit))}\nheld-key", ["held-key"]).endswith(" chars]")
