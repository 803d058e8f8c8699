"""An installation under the plain commands, and what must hold after each fault."""

import struct
import time
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from monitoring.lanes import LANES
from tests.support.ports import ClosedPort, Listener, SilentPort
from tests.support.services import Postgres, Redis
from tests.support.smtp import SmtpServer
from tests.support.stack import Stack
from tests.support.waiting import wait_for

QUEUES = [queue for queue, lane in LANES.items() if not lane.is_optional]
# The steady ports are probed twice a second between them, so this long without one is a pause.
PAUSE_SECONDS = 3


class Rig(ExitStack):
    def __enter__(self):
        super().__enter__()
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise
        return self

    def _set_up(self):
        enter = self.enter_context
        self.postgres, self.redis, self.smtp = (
            enter(Postgres()),
            enter(Redis()),
            enter(SmtpServer()),
        )
        self.steady = [enter(Listener()) for _ in range(20)]
        # One that went down again and again would rightly be reported as flapping.
        self.victims = [enter(Listener()) for _ in range(20)]
        self.stack = enter(
            Stack(DATABASE_URL=self.postgres.url, REDIS_URL=self.redis.url, EMAIL_URL=self.smtp.url)
        )
        self.clock_file = self.stack.folder / "clock"
        self.clock_offset = 0
        self.clock_file.write_bytes(bytes(8))
        self.stack.migrate()
        self.stack.env |= {
            "PYTHONPATH": str(Path(__file__).with_name("clock")),
            "CLOCK_FILE": str(self.clock_file),
        }
        self.stack.start_plain(lanes=QUEUES)
        self.stack.add_checks(
            *(f"steady,127.0.0.1,{port.port},open,10s" for port in self.steady),
            f"steady,127.0.0.1,{enter(ClosedPort()).port},closed,10s",
            f"steady,127.0.0.1,{enter(SilentPort()).port},closed,10s",
            *(f"victim,127.0.0.1,{port.port},open,10s" for port in self.victims),
        )
        self.changes = 0
        wait_for(
            lambda: all(port.accepted for port in self.steady + self.victims), "the first probe"
        )

    def step_clock(self, seconds):
        self.clock_offset += seconds
        with self.clock_file.open("r+b") as file:
            file.write(struct.pack("q", self.clock_offset))

    def play(self, fault, chance):
        """Stop or start a service, strike at some point of the incident, and see it through.

        Returns how long after the fault's end probing resumed.
        """
        victim = self.victims[self.changes // 2 % len(self.victims)]
        self.changes += 1
        victim.stop() if self.changes % 2 else victim.start()
        time.sleep(chance.uniform(0, 15))
        fault(self, chance)
        back = time.time()
        wait_for(lambda: len(self.mails()) >= self.changes, f"mail {self.changes}", 120)
        # A batch that was under way goes on probing for a while, whatever else has died.
        wait_for(
            lambda: all(port.accepted[-1] > back + 8 for port in self.steady), "every probe", 120
        )
        seen = sorted(at for port in self.steady for at in port.accepted if at > back)
        pauses = [end for start, end in pairwise([back, *seen]) if end - start > PAUSE_SECONDS]
        return max(pauses, default=back) - back

    def mails(self):
        """Each message once, in the order of arrival."""
        return list({message["Message-ID"]: message for message in self.smtp.messages}.values())

    def count_mail(self):
        rightful = [
            number < self.changes
            and "victim" in message["Subject"]
            and ("In-Reply-To" in message) == bool(number % 2)
            for number, message in enumerate(self.mails())
        ]
        return Counter(
            due=self.changes,
            lost=self.changes - sum(rightful),
            false=len(rightful) - sum(rightful),
            repeated=len(self.smtp.messages) - len(rightful),
        )
