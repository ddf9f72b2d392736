"""Three real web apps behind a reverse proxy: each must work unchanged, and can be explored.

Run: python tests/benchmarks/real_apps/explore.py FOLDER APP [OPTION OF EXPLORE]...
APP is jupyterlab, node_red or django_admin. With --plain, it runs the journey once with no fault.
It needs `.ci/toolchains libraries chromium`, and the apps in FOLDER:
    python3 -m venv FOLDER && FOLDER/bin/pip install jupyterlab==4.7.0 django==5.2.20
    npm install --prefix FOLDER node-red@3.1.15 bcryptjs

The server's own log and files stay in FOLDER/APP, so that each finding can be checked there.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
from libraries.shoppers import python
from support.proxied import RETRYLAB
from support.server import closed_port, wait_for

PASSWORD = "only-for-this-benchmark"


def jupyterlab(apps, home, port):
    (home / "files").mkdir()
    options = {
        "ServerApp.root_dir": home / "files",
        "IdentityProvider.token": PASSWORD,
        "FileContentsManager.delete_to_trash": False,
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    words = [
        apps / "bin/jupyter-lab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
    ]
    return [*words, *(f"--{name}={value}" for name, value in options.items())]


def node_red(apps, home, port):
    settings = {"uiHost": "127.0.0.1", "uiPort": port, "flowFile": "flows.json"}
    settings["editorTheme"] = {"tours": False, "palette": {"catalogues": []}}
    settings["logging"] = {"console": {"level": "info", "audit": True}}
    hashed = f"require('bcryptjs').hashSync('{PASSWORD}', 4)"
    (home / "settings.js").write_text(
        f"module.exports = {{...{json.dumps(settings)}, adminAuth: {{type: 'credentials', "
        f"users: [{{username: 'admin', password: {hashed}, permissions: '*'}}]}}}}"
    )
    return ["node", apps / "node_modules/node-red/red.js", "--userDir", home]


def django_admin(apps, home, port):
    manage = [apps / "bin/python", home / "manage.py"]
    user = ["createsuperuser", "--noinput", "--username=admin", "--email=admin@example.test"]
    variables = os.environ | {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}
    start = [apps / "bin/django-admin", "startproject", "shop", home]
    for command in (start, [*manage, "migrate"], [*manage, *user]):
        subprocess.run(command, env=variables, check=True, capture_output=True)
    return [*manage, "runserver", "--noreload", f"127.0.0.1:{port}"]


@contextmanager
def serving(apps, app):
    home, port = apps / app, closed_port()
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    command = globals()[app](apps, home, port)

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    variables = {"HOME": str(home), "PATH": f"{apps / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=home, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            wait_for(answers, 90)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


if __name__ == "__main__":
    folder, app, *options = sys.argv[1:]
    with serving(Path(folder).absolute(), app) as url:
        journey = [*python(Path(__file__).absolute().with_name("journeys.py")), app, url]
        action = ["proxy", *options[1:]] if options[:1] == ["--plain"] else ["explore", *options]
        sys.exit(subprocess.run([*RETRYLAB, *action, "--upstream", url, "--", *journey]).returncode)
