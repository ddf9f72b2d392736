import pytest

from support.live import until
from support.window import open_dialog, press, type_into


@pytest.fixture
def start(qtbot, window):
    def start(mode):
        page = window.pages.open("Your app")
        type_into(page.connect_panel.form.port, "")
        type_into(page.connect_panel.form.upstream, "{{sandbox}}")
        press(page, mode)
        press(page, "Start")
        until(qtbot, lambda: page.connect_panel.android.buttons)
        return page

    return start


def test_attach_brings_the_certificate_and_close_puts_the_device_back(
    qtbot, window, add_device, start
):
    device = add_device()
    page = start("HTTP proxy")
    press(page, "Attach")
    until(qtbot, lambda: "CA certificate" in page.connect_panel.android.advice)
    assert "BEGIN CERTIFICATE" in device["files"]["/sdcard/Download/retrylab-ca.crt"]
    assert "PRIVATE" not in str(device["files"])
    assert device["page"] == "android.settings.SECURITY_SETTINGS"
    page.view.conditions.chips["Signal lost"].click()
    until(qtbot, lambda: device.network["airplane_mode_on"] == "1")
    window.close()
    assert device.network == device.as_found


def test_a_real_phone_is_asked_about_once(qtbot, add_device, start):
    device, _ = add_device("R58M42"), add_device("Z9", state="unauthorized")
    page = start("Base URL")
    android = page.connect_panel.android
    assert not android.buttons["Z9"].isEnabled()
    android.buttons["R58M42"].click()
    press(open_dialog(qtbot), "Leave them alone")
    until(qtbot, lambda: "as the base URL" in android.advice)
    page.view.conditions.chips["Signal lost"].click()
    qtbot.wait(1200)
    assert device.network["airplane_mode_on"] == "0"
    press(page, "Detach")
    until(qtbot, lambda: android.buttons["R58M42"].isEnabled() and not device["reverse"])
    android.buttons["R58M42"].click()
    until(qtbot, lambda: device["reverse"])
    press(page, "Stop")
    until(qtbot, lambda: device.network == device.as_found)
