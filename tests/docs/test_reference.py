from scripts.configuration_reference import PAGE, reference


def test_the_configuration_page_is_what_the_settings_say():
    assert PAGE.read_text() == reference(), "run `make docs`"
