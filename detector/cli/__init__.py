"""The `detector` command. Each subcommand is the `command` of a module here, imported only when needed."""

import importlib
import pkgutil

import click

from detector import __version__
from detector.errors import DetectorError
from detector.text import escaped


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except DetectorError as error:
            raise _Refusal(escaped(str(error), keep="\n")) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="detector", message="%(prog)s %(version)s")
def main() -> None:
    """Find trouble in Kubernetes and OpenShift events, group it by cause and tell Alertmanager.

    \b
    detector run                      watch the current cluster and print alerts
    detector run --alertmanager URL   send them to Alertmanager
    detector analyze must-gather/     diagnose a dump, a recording or pasted kubectl output

    Settings come from flags, then DETECTOR_* variables, then the file given with --config.
    Exit status: 0; 1 when --fail-on is met; 2 for bad input or configuration.
    """


def as_kubectl_plugin() -> None:
    """Runs as `kubectl detector`: kubectl finds the program `kubectl-detector` on the PATH."""
    main(prog_name="kubectl detector")
