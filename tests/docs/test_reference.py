import pytest

from scripts import command_reference, configuration_reference


@pytest.mark.parametrize("script", [command_reference, configuration_reference], ids=lambda s: s.PAGE.name)
def test_a_generated_page_is_what_the_code_says(script):
    assert script.PAGE.read_text() == script.reference(), "run `make docs`"
