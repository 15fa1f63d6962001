"""Only the holder of the address is answered, and only from the dashboard's own pages."""

import json

import psutil
import pytest

from tests.web.support import Served

NOTE = json.dumps({"verb": "note", "note": "from elsewhere"})


def test_every_route_needs_the_token(waiting):
    served = waiting.served
    for prefix in ("/", "/wrong/", served.root[:-2] + "/", served.root[:-1] + "x/", "/%C3%A9/"):
        for path in ("", "runs", "events", "static/dashboard.js", f"runs/{waiting.id}/tasks/1.1.1"):
            answer = served.ask(prefix + path)
            assert (answer.status, "token" in answer.text, served.root in answer.text) == (403, True, False)
        assert served.ask(f"{prefix}runs/{waiting.id}/actions", NOTE, Origin=f"http://{served.host}").status == 403
    assert "from elsewhere" not in waiting.notes()


@pytest.mark.parametrize("host", ["rebound.invalid:{}", "127.0.0.1.rebound.invalid:{}", "localhost:{}@a.invalid", ""])
def test_another_host_name_is_refused(waiting, host):
    host = host.format(waiting.served.port)
    assert waiting.served.ask("", Host=host).status == 403
    assert waiting.served.ask(f"runs/{waiting.id}/actions", NOTE, Host=host, Origin=f"http://{host}").status == 403


@pytest.mark.parametrize("origin", ["http://other.invalid", "null", "http://127.0.0.1:1", "http://127.0.0.1"])
def test_another_origin_is_refused_even_with_the_token(waiting, origin):
    assert waiting.served.ask("", Origin=origin).status == 403
    assert waiting.served.ask(f"runs/{waiting.id}/actions", NOTE, Origin=origin).status == 403
    assert "from elsewhere" not in waiting.notes()


def test_an_action_must_be_posted_and_name_its_origin(waiting):
    assert waiting.served.ask(f"runs/{waiting.id}/actions", NOTE).status == 403
    assert waiting.served.ask(f"runs/{waiting.id}/actions?verb=resume").status == 405


def test_a_tunnel_on_another_port_works(waiting):
    assert waiting.served.ask("", Host="localhost:9", Origin="http://localhost:9").status == 200


def test_it_listens_on_loopback_only_and_lets_no_page_leak_or_be_framed(waiting):
    connections = psutil.Process(waiting.served.process.pid).net_connections()
    assert [each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    headers = waiting.served.ask("").headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert (headers["referrer-policy"], "set-cookie" in headers) == ("same-origin", False)


def test_each_start_has_its_own_token_and_a_taken_port_is_explained(waiting):
    second = Served(waiting)
    assert second.ask("").status == 200
    assert second.ask(waiting.served.root).status == 403
    assert "--port" in waiting.tfdflow("serve", "--port", str(second.port), status=2)
