import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.domain.text.credentials import find_credentials
from a2d2.domain.text.redaction import redact

RANDOM = "q7Zk2Lw9Xv4Tb8Rn3Hc6Jm1Pd5Gs0Fy7Ue2K"
PREFIXES = {
    "API key": ["sk-", "sk-ant-"],
    "Stripe key": ["sk_live_", "rk_test_"],
    "GitHub token": ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
    "GitLab token": ["glpat-"],
    "Slack token": ["xoxb-"],
    "Hugging Face token": ["hf_"],
    "npm token": ["npm_"],
    "PyPI token": ["pypi-AgE"],
    "Google API key": ["AIza"],
    "AWS access key": ["AKIA", "ASIA"],
    "JSON Web Token": ["eyJhbGciOiJI.eyJzdWIi."],
}
NAMES = ["password", "PASSWD", "client_secret", "token", "credentials", "apiKey", "STRIPE_KEY", "DB_PASS", "DB_PWD"]


def found(text, held=()):
    return [tuple(each) for each in find_credentials(text.encode(), held)]


@pytest.mark.parametrize(("kind", "prefix"), [(kind, each) for kind, some in PREFIXES.items() for each in some])
def test_a_token_is_known_by_its_prefix(kind, prefix):
    value = prefix + RANDOM.upper()
    assert found(f"İ\r\n\nuse({value})") == [(kind, value, 3)]


@pytest.mark.parametrize(
    ("template", "kind"),
    [
        *((f"{name}=%", "password or key") for name in NAMES),
        ("postgres://me:%@db/shop", "password in a URL"),
        ("Bearer %", "bearer token"),
        ("Authorization: Basic %", "Authorization header"),
    ],
)
def test_a_value_that_is_known_by_its_place_must_look_generated(template, kind):
    assert found(template.replace("%", RANDOM)) == [(kind, RANDOM, 1)]
    assert found(template.replace("%", "password123")) == []


@pytest.mark.parametrize("value", ["Tr0ub4dor&3", "qZkLwXvT8bRnHcJm", "5f35e379-324c-4246-b451-387a0aec5d2f"])
def test_generated_values_come_in_several_forms(value):
    assert found(f"password: '{value}'") == [("password or key", value, 1)]


@pytest.mark.parametrize("newline", ["\n", "\\n"])
def test_a_private_key_is_found_in_a_file_or_in_a_string(newline):
    lines = ["-----BEGIN PRIVATE KEY-----", RANDOM * 2, RANDOM * 2, "-----END PRIVATE KEY-----"]
    assert found("\n" + newline.join(lines)) == [("private key", RANDOM * 4, 2)]


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        ".sk-circle-fade-delay-animation { }",
        "token = 'sk-test-key'",
        "token = readOAuth2AccessToken",
        "secret = base64url_sha256_v2",
        "password: 'The 2 words in 1 line need 8 or 9 letters'",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "run ollama",
    ],
)
def test_examples_names_and_prose_are_no_credentials(text):
    assert found(text, held=["ollama", ""]) == []


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*NAMES, RANDOM, "ghp_", "=", " ", "'", "\n", "é", "://a:", "@"]), max_size=15))
def test_a_finding_is_on_its_line_and_redaction_covers_it(pieces):
    lines = "".join(pieces).split("\n")
    for _, value, number in found("\n".join(lines)):
        assert redact(lines[number - 1], []).count(value) < lines[number - 1].count(value)
