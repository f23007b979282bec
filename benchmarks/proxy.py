"""Measures the CPU time that the proxy spends on a request in each protocol.

    python benchmarks/proxy.py

The real SDKs hold the same streamed conversation, each for a user of its own, and take turns so that they meet the same
load. They resend the whole transcript, and every third question takes a tool call with reasoning. The server is its own
process, with recall by keywords and no background work, so that little hides the protocols' differences.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import psutil
from chatter import Chatter

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import servers
from providers import Provider, Step
from sdk_agents import PROTOCOLS, Agent, client_for

CONVERSATIONS, TURNS = 5, 30


def main() -> None:
    os.environ |= {"BETHINK_BACKGROUND": "false", "BETHINK_UPSTREAM_KEY": servers.PROVIDER_KEY}
    spent: dict[str, list[float]] = {protocol: [] for protocol in PROTOCOLS}
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.Upstream() as upstream,
        servers.as_program(Path(folder), "--upstream", upstream.url) as (server, process),
    ):
        upstream.script = provider = Provider()
        cpu, chatter = psutil.Process(process.pid).cpu_times, Chatter(0)
        for _ in range(CONVERSATIONS):
            agents, seconds, requests = {}, dict.fromkeys(PROTOCOLS, 0.0), 0
            for protocol in PROTOCOLS:
                client = client_for(protocol, server.url, server.secret, default_headers={"X-Bethink-User": protocol})
                agents[protocol] = Agent(protocol, client, tools=True, system="Be brief.")
            for turn in range(TURNS):
                question, reply = (message["content"] for message in chatter.exchange())
                steps = [Step("", 1, question), Step(reply)] if turn % 3 == 0 else [Step(reply)]
                requests += len(steps)
                for protocol, agent in agents.items():
                    provider.steps, before = list(steps), sum(cpu()[:2])
                    agent.say(question)
                    seconds[protocol] += sum(cpu()[:2]) - before
            for protocol, total in seconds.items():
                spent[protocol].append(1000 * total / requests)
        upstream.shutdown()
    for protocol, figures in spent.items():
        print(f"{protocol}: {statistics.median(figures):.1f} ms a request ({min(figures):.1f} to {max(figures):.1f})")


if __name__ == "__main__":
    main()
