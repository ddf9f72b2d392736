import asyncio
import signal
import subprocess

import psutil
import pytest

from retrylab.formats.errors import InputError
from retrylab.proxy.settings import ProxySettings
from retrylab.runner.android import adb
from retrylab.runner.app_runner import AppRunner
from support.proxied import RETRYLAB, ask, change, proxy_process
from support.server import wait_for


def attached(notices=None, **settings):
    tell = [] if notices is None else notices
    return AppRunner(ProxySettings.parse(**settings), android="auto", on_notice=tell.append)


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


@pytest.mark.parametrize(
    "found",
    [
        {},
        {"http_proxy": "corp:3128", "global_http_proxy_host": "corp"},
        {"wifi_on": "0"},
        {"android": 10},
    ],
)
async def test_the_device_follows_the_conditions_and_is_put_back(add_device, found):
    device = add_device(**found)
    async with attached() as runner:
        port = runner.proxy.port
        assert device.network["http_proxy"] == f"127.0.0.1:{port}"
        assert device["reverse"] == {f"tcp:{port}": f"tcp:{port}"}
        change(runner.proxy, signal="lost")
        await until(lambda: device.network["airplane_mode_on"] == "1")
    assert device.network == device.as_found


async def test_a_handover_switches_wifi_and_a_base_url_needs_no_proxy(add_device, serve):
    device = add_device(android=10)
    async with attached(upstream=serve().url) as runner:
        await ask(runner.proxy)
        change(runner.proxy, network="lte")
        await until(lambda: device.network["wifi_on"] == "0")
        assert "http_proxy" not in device.network
    assert device.network == device.as_found


async def test_radios_stay_on_if_adb_needs_them(add_device):
    device, notices = add_device("192.168.1.5:5555"), []
    async with attached(notices) as runner:
        change(runner.proxy, signal="lost")
        await asyncio.sleep(1.5)
        assert device.network["airplane_mode_on"] == "0"
    assert "radios stay on" in notices[0]


async def test_a_cable_that_is_pulled_and_plugged_in_again(add_device):
    device, notices = add_device("R58M42"), []
    async with attached(notices):
        device.plug("unplugged")
        await until(lambda: any("was disconnected" in each for each in notices))
        device.plug("device")
        await until(lambda: device["reverse"])
    assert device.network == device.as_found


async def test_a_device_that_was_unplugged_at_the_end_is_put_back_when_it_returns(add_device):
    device, notices = add_device("R58M42"), []
    async with attached(notices):
        device.plug("unplugged")
    assert "adb -s R58M42 shell settings put global http_proxy :0" in notices[-1]
    device.plug("device")
    await until(lambda: device.network == device.as_found)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_every_signal_leaves_the_device_as_it_was_found(add_device, tmp_path, name):
    device = add_device()
    with proxy_process(tmp_path, "--android", "auto") as process:
        assert device.network != device.as_found
        process.send_signal(getattr(signal, name))
        process.wait(20)
        wait_for(lambda: device.network == device.as_found)


def test_after_a_power_cut_the_next_attach_puts_it_back(add_device, tmp_path):
    device = add_device()
    with proxy_process(tmp_path, "--android", "auto") as process:
        for each in (*psutil.Process(process.pid).children(), process):
            each.kill()
    assert "http_proxy" in device.network
    subprocess.run([*RETRYLAB, "proxy", "--android", "auto", "--for", "100"], capture_output=True)
    assert device.network == device.as_found


@pytest.mark.parametrize(
    ("devices", "words"),
    [
        ({}, "sees no device"),
        ({"A1": "unauthorized"}, "allow USB debugging"),
        ({"A1": "device", "B2": "device"}, r"\(A1\) and Pixel 8 \(B2\). Choose one"),
    ],
)
async def test_a_device_that_cannot_be_attached_is_named(add_device, devices, words):
    for serial, state in devices.items():
        add_device(serial, state=state)
    with pytest.raises(InputError, match=words):
        await attached().start()


async def test_an_adb_that_hangs_or_is_missing_is_named(add_device, monkeypatch, tmp_path):
    add_device().path.with_name("hangs").touch()
    monkeypatch.setattr(adb, "TIMEOUT_S", 0.3)
    with pytest.raises(InputError, match="did not end within"):
        await attached().start()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="adb was not found"):
        await attached().start()
