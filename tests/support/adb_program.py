"""A stand-in for adb. Its devices are the JSON files in the folder that $ADB_STATE names."""

import fcntl
import json
import os
import shlex
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ["ADB_STATE"])


def shell(device, words):
    settings = device["settings"]
    match words:
        case ["settings", "get", _, name]:
            print(settings.get(name, "null"))
        case ["settings", "put", "global", "http_proxy", value]:
            settings["http_proxy"] = value
            if value:  # Android ignores an empty one, and keeps the proxy that is in force
                settings["global_http_proxy_host"] = value.partition(":")[0]
        case ["settings", "delete", "global", name]:
            print(f"Deleted {int(settings.pop(name, None) is not None)} rows")
        case ["cmd", "connectivity", "airplane-mode", how]:
            settings["airplane_mode_on"] = str(int(how == "enable"))
            before, after = ("1", "3") if how == "enable" else ("3", "1")
            settings["wifi_on"] = settings["wifi_on"].replace(before, after)
        case ["cmd", "wifi", "set-wifi-enabled", _] if device["android"] < 11:
            sys.exit("Security exception: Uid 2000 does not have access to wifi commands")
        case ["cmd", "wifi", "set-wifi-enabled", how] | ["svc", "wifi", how]:
            settings["wifi_on"] = str(int(how.startswith("enable")))
        case ["am", "start", "-W", "-a", page]:
            device["page"] = page
            print("Status: ok" if page.startswith("android.") else "Error: Activity not started")
        case _:
            sys.exit(f"/system/bin/sh: {words[0]}: inaccessible or not found")


def act(device, words):
    match words:
        case ["shell", *line]:
            shell(device, shlex.split(" ".join(line)))
        case ["reverse", "--list"]:
            print("".join(f"UsbFfs {own} {to}\n" for own, to in device["reverse"].items()))
        case ["reverse", "--remove", own]:
            del device["reverse"][own]
        case ["reverse", own, to]:
            device["reverse"][own] = to
        case ["push", source, target]:
            device["files"][target] = Path(source).read_text()


if (FOLDER / "hangs").exists():
    time.sleep(60)
with (FOLDER / "lock").open("w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    devices = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
    devices = {serial: each for serial, each in devices.items() if each["state"] != "unplugged"}
    if sys.argv[1] == "devices":
        print("List of devices attached")
        for serial, each in devices.items():
            print(f"{serial}\t{each['state']} usb:1-1 model:Pixel_8 transport_id:3")
    elif (serial := sys.argv[2]) not in devices:
        sys.exit(f"adb: device '{serial}' not found")
    else:
        act(devices[serial], sys.argv[3:])
        (FOLDER / f"{serial}.json").write_text(json.dumps(devices[serial]))
