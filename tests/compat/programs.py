"""The table of real programs. Each counts primes, so that the right answer is known."""

from dataclasses import dataclass
from typing import Callable

from sandboxes import CHROMIUM, FIREFOX, Sandbox

PRIMES_BELOW = {100_000: 9_592, 300_000: 25_997, 1_000_000: 78_498, 2_000_000: 148_933,
                5_000_000: 348_513}


@dataclass(frozen=True)
class Program:
    name: str
    # (machine, inputs, limit) gives the command, and puts what that needs in the machine's home.
    command: Callable
    limit: int
    # A pattern for `BINARY FUNCTION`, of code that the report must show.
    work: str
    # Whether the timer sampler can sample it: that takes a program that loads glibc.
    loads_agent: bool = True
    status: int = 7
    offline: bool = False
    sandbox: Sandbox = None

    @property
    def answer(self):
        return f"{PRIMES_BELOW[self.limit]} primes"


def chromium(machine, inputs, limit):
    return ["chromium", "--headless", "--no-first-run", "--enable-logging=stderr",
            f"--user-data-dir={machine.home}/profile", "--dump-dom",
            f"file://{inputs / 'primes.html'}?{limit}"]


def firefox(machine, inputs, limit):
    profile = machine.home / "profile"
    machine.run("mkdir", profile)
    (profile / "user.js").write_text('user_pref("browser.dom.window.dump.enabled", true);\n'
                                     'user_pref("devtools.console.stdout.chrome", false);\n')
    return ["firefox-esr", "--headless", "--profile", profile, "--screenshot",
            machine.home / "page.png", f"file://{inputs / 'primes.html'}?{limit}"]


def wine(machine, inputs, limit):
    (machine.home / "primes.js").write_text(
        (inputs / "count.js").read_text() +
        f'WScript.Echo(countPrimes(0, {limit}) + " primes");\nWScript.Quit(7);\n')
    machine.env["WINEPREFIX"] = str(inputs.wine_prefix)
    # Only the errors that tell of faults and of stacks. Others say that there is no display.
    machine.env["WINEDEBUG"] = "-all,err+seh,err+virtual"
    # With the wait, each run starts and ends a server and services of its own.
    return ["sh", "-c",
            "wine cscript //nologo primes.js; status=$?; wineserver --wait; exit $status"]


def go(mode, cgo=False):
    return lambda machine, inputs, limit: [inputs.go(mode, cgo), limit]


def musl(*flags):
    return lambda machine, inputs, limit: [inputs.c(*flags, compiler="musl-gcc"), limit]


def script(interpreter, name):
    return lambda machine, inputs, limit: [interpreter, inputs / name, limit]


def qemu_user(machine, inputs, limit):
    return ["qemu-x86_64", inputs.c(), limit]


def make(machine, inputs, limit):
    return ["make", "-j2", "--silent", "-f", inputs / "primes.mk", f"LIMIT={limit}"]


PROGRAMS = [
    Program("chromium", chromium, 5_000_000, r"^chromium ", status=0, offline=True,
            sandbox=CHROMIUM),
    Program("firefox", firefox, 5_000_000, r"^libxul\.so ", status=0, offline=True,
            sandbox=FIREFOX),
    Program("go_pie", go("pie"), 2_000_000, r" main\.isPrime$"),
    Program("go_static", go("exe"), 2_000_000, r" main\.isPrime$", loads_agent=False),
    Program("go_cgo", go("exe", cgo=True), 2_000_000, r" \w*is_prime$"),
    Program("java", script("java", "Primes.java"), 2_000_000, r"^libjvm\.so "),
    Program("node", script("node", "primes.js"), 2_000_000, r" v8::internal::"),
    Program("python", script("python3", "primes.py"), 300_000, r" _PyEval_EvalFrameDefault$"),
    Program("qemu_user", qemu_user, 2_000_000, r"^qemu-x86_64 "),
    Program("wine", wine, 100_000, r"^jscript\.dll ", offline=True),
    Program("musl_dynamic", musl(), 2_000_000, r" count_primes$", loads_agent=False),
    Program("musl_static", musl("-static"), 2_000_000, r" count_primes$", loads_agent=False),
    Program("make", make, 1_000_000, r" count_primes$", status=0),
]
