"""Headless Firefox, found on PATH. Playwright drives only its own build, so this speaks WebDriver BiDi to it."""

import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

import websocket

FIREFOX = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
# With no names to look up, it can reach none of its maker's services.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@contextmanager
def firefox(profile):
    profile.mkdir()
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in _PREFERENCES.items()))
    command = [FIREFOX, "--headless", "--offline", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"ws://127\.0\.0\.1:\d+", line) for line in process.stderr)))[0]
            with closing(websocket.create_connection(f"{address}/session", 120, suppress_origin=True)) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self._socket = socket
        # Console errors and uncaught exceptions.
        self.problems = []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.create", type="tab")["context"]

    def open(self, path):
        self._ask("browsingContext.navigate", context=self._context, url=path.as_uri(), wait="complete")

    def reload(self):
        self._ask("browsingContext.reload", context=self._context, wait="complete")

    def evaluate(self, expression):
        """Once the next frame is painted. The value must be text or a number."""
        later = f"new Promise((done) => requestAnimationFrame(() => setTimeout(done))).then(() => {expression})"
        reply = self._ask("script.evaluate", expression=later, target={"context": self._context}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def point(self, selector, *, click=False):
        """At the middle of the element."""
        middle = f"""{{
            const element = document.querySelector({selector!r});
            element.scrollIntoView({{ block: "center" }});
            const box = element.getBoundingClientRect();
            return JSON.stringify({{ x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2) }});
        }}"""
        clicking = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp") if click]
        self._act("pointer", [{"type": "pointerMove", **json.loads(self.evaluate(middle))}, *clicking])

    def press(self, key):
        self._act("key", [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._ask("input.performActions", context=self._context, actions=[source])

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv()))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.problems.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]
