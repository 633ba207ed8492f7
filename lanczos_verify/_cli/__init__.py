"""The command line. Each command imports the library inside its body, so that `--help` stays quick."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import NoReturn

import click

BAD_INPUT = 2
COMMANDS = ("decide", "verify", "reference", "estimate", "simulate", "study")


class Commands(click.Group):
    """Finds each command in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has all it wanted. Python flushes again at exit, so give that somewhere to go.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        return result


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lanczos-verify")
def cli() -> None:
    """For Y = X + Gaussian noise: decide statements, check the theory, certify values and estimate posteriors."""


def main() -> NoReturn:
    """Run a command, and turn bad input into one line on standard error and exit status 2."""
    # Imports make a million objects that live to the end, and scanning them again and again slows every start and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Unwind on a polite kill or a closed terminal too, so that temporary files are removed. nohup's choice stands.
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(cli.main(prog_name="lanczos-verify", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        _report(error.format_message())
    except (ValueError, TypeError, OSError) as error:
        _report(str(error))
    except click.Abort:
        sys.exit(128 + signal.SIGINT)
    sys.exit(BAD_INPUT)


def _report(message: str) -> None:
    click.echo(f"error: {' '.join(message.split())}", err=True)
