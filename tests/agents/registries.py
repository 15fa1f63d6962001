"""A package registry on loopback that offers `greeting` to pip and to npm."""

import io
import json
import tarfile
import zipfile
from contextlib import contextmanager

from tests.agents.servers import Quiet, serving

WHEEL = "greeting-1.0-py3-none-any.whl"


def _wheel():
    files = {
        "greeting.py": "TEXT = 'hello from pip'\n",
        "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def _tarball():
    files = {
        "package.json": b'{"name": "greeting", "version": "1.0.0"}',
        "index.js": b"exports.text = 'hello from npm'",
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


@contextmanager
def registry(host="127.0.0.1"):
    """Yields its URL and the list of paths that were asked for."""
    asked = []

    class Handler(Quiet):
        def do_GET(self):
            asked.append(self.path)
            version = {"name": "greeting", "version": "1.0.0", "dist": {"tarball": f"{url}/greeting.tgz"}}
            document = {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
            pages = {
                "/simple/greeting/": ("text/html", f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()),
                f"/{WHEEL}": ("application/zip", _wheel()),
                "/greeting": ("application/json", json.dumps(document).encode()),
                "/greeting.tgz": ("application/gzip", _tarball()),
            }
            self.respond(200 if self.path in pages else 404, *pages.get(self.path, ("text/plain", b"")))

    with serving(Handler, host) as port:
        url = f"http://{host}:{port}"
        yield url, asked
