"""The installed relay, in a home of its own."""

import hmac
import re
from uuid import uuid4

import httpx

from tests.support.installed import A2d2
from tests.support.model.answers import call, reply
from tests.support.product import DELIVER

SECRET = "It's a Secret to Everybody"
GITEA_EVENTS = ["issues", "issue_comment", "pull_request", "pull_request_review", "status"]


def mend(_request):
    """A model that answers whatever wakes it by pushing a new commit."""
    return reply("", call("bash", command="echo more >> total.txt"), DELIVER)


class Relay(A2d2):
    def __init__(self, folder, site, forge=None, **settings):
        super().__init__(folder)
        self.port = 0
        self.configure({"forges": [forge or site.settings]} | settings)
        self.save_secret(site.settings["token_env"], site.token("bot"))
        self.save_secret("A2D2_WEBHOOK_SECRET", SECRET)

    def start(self):
        """On the same port as before."""
        self.process = self.popen("relay", "--port", self.port)
        greeting = self.process.stderr.readline()
        found = re.search(r"(http://127.0.0.1:(\d+))/v1/webhooks", greeting)
        assert found, greeting
        self.url, self.port = found[1], found[2]
        return self

    def kill(self):
        """Returns what it logged."""
        self.process.kill()
        return self.finish(self.process, check=False).stderr

    def install(self, project, events=GITEA_EVENTS):
        """Adds a real webhook to a repository on Gitea."""
        config = {"url": f"{self.url}/v1/webhooks", "content_type": "json", "secret": SECRET}
        project.call("POST", "/hooks", {"type": "gitea", "active": True, "events": events, "config": config})

    def deliver(self, body, secret=SECRET, delivery=None):
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        headers = {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": delivery or str(uuid4())}
        return self.post("/v1/webhooks", content=body, headers=headers)

    def ask_ticket(self, repo, token):
        return self.post("/v1/tickets", json={"repo": str(repo)}, headers={"Authorization": f"Bearer {token}"})

    def post(self, path, **options):
        return httpx.post(self.url + path, timeout=60, trust_env=False, **options)

    def close(self):
        """No service runs in this home."""
        if self._started and self.process.returncode is None:
            self.kill()
