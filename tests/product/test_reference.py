from tests.support.reference import PAGE, reference


def test_the_command_reference_is_what_the_help_says():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run bin/reference."
