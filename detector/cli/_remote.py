"""The flags that say which running detector to ask."""

from collections.abc import Callable

import click

from detector.config.values import Url


def remote_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `--url` and `--detector`, and passes it `url` and `installation` for `remote.connect`."""
    url = click.option(
        "--url", type=Url.parse, metavar="URL", help="A running detector. Default: the one in the kubeconfig's cluster."
    )
    installation = click.option(
        "--detector",
        "installation",
        metavar="NAMESPACE[/SERVICE]",
        help="Which one, if the cluster has several, or you may not list Services everywhere.",
    )
    return url(installation(command))
