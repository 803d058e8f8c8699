import http.client
import json
import subprocess

from tests.support.services import find_program
from tests.support.stack import ROOT


def test_the_deploy_gate_a_sweep_and_the_size_limit(install, listener, closed_port):
    find_program("curl")
    stack = install()
    stack.up()
    listener.stop()
    stack.add_checks(
        f"db,127.0.0.1,{listener.port},closed,1d", f"db,127.0.0.1,{closed_port.port},closed,1m"
    )
    recipe = (ROOT / "docs/api.md").read_text().split("## A deploy gate")[1].split("```")[1]
    token = stack.manage("create_token", "--team", "acme").stdout.strip()
    variables = stack.env | {"URL": stack.url, "TOKEN": token, "SERVER_ID": "1", "no_proxy": "*"}

    def gate():
        command = ["sh", "-c", recipe.removeprefix("sh")]
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    assert gate().returncode == 0
    listener.start()
    failed = gate()
    assert failed.returncode != 0
    assert f"Port {listener.port} must be closed, and is open." in failed.stdout

    ports = f"--ports={listener.port}, {closed_port.port}"
    swept = json.loads(stack.manage("sweep", "--team=acme", "--server=db", ports, "--json").stdout)
    assert swept["open"] == swept["unexpected"] == [listener.port]

    connection = http.client.HTTPConnection("127.0.0.1", stack.port, timeout=30)
    connection.request("POST", "/api/v1/import/", headers={"Content-Length": str(1 << 30)})
    assert connection.getresponse().status == 413
    connection.close()
