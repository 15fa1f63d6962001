"""The development server speaks no TLS, so a relay of the test's own is put in front of it."""

import asyncio
import ssl
import subprocess
from contextlib import suppress

import pytest

from tfdflow.jobs.temporal.cluster import Cluster
from tfdflow.model.config import ExecutorConfig
from tfdflow.model.errors import UserError

pytestmark = pytest.mark.cluster


def certificate(folder, name, *options):
    key, cert = str(folder / f"{name}.key"), str(folder / f"{name}.pem")
    argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    subprocess.run([*argv, "-subj", f"/CN={name}", "-keyout", key, "-out", cert, *options], check=True)
    return cert, key


def test_both_sides_prove_who_they_are(server, tmp_path):
    ca, ca_key = certificate(tmp_path, "authority", "-addext", "keyUsage=critical,keyCertSign")
    signed = ("-CA", ca, "-CAkey", ca_key, "-addext", "basicConstraints=critical,CA:FALSE")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca)
    context.load_cert_chain(*certificate(tmp_path, "server", *signed, "-addext", "subjectAltName=IP:127.0.0.1"))
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    cert, key = certificate(tmp_path, "client", *signed)

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async def check():
        front = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
        address = f"127.0.0.1:{front.sockets[0].getsockname()[1]}"
        cluster = await Cluster.connect(
            ExecutorConfig(temporal=address, tls_ca=ca, tls_cert=cert, tls_key=key), "project"
        )
        assert await cluster.listed() == set()
        for lacking in ({"tls_ca": ca}, {"tls_cert": cert, "tls_key": key}):
            with pytest.raises(UserError, match="cannot reach"):
                await Cluster.connect(ExecutorConfig(temporal=address, **lacking), "project")
        front.close()

    asyncio.run(check())
