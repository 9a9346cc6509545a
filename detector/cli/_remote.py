"""The flags that say which running detector to ask."""

from collections.abc import Callable

import click

from detector.config.values import Url
from detector.errors import DetectorError


def _url(context: click.Context, option: click.Parameter, given: str | None) -> Url | None:
    try:
        return None if given is None else Url.parse(given)
    except ValueError:  # the value is not repeated, as it may hold a password
        raise DetectorError('--url: expected a URL such as "http://localhost:9747", with no password in it') from None


def remote_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `--url` and `--detector`, and passes it `url` and `installation` for `remote.connect`."""
    url = click.option(
        "--url", callback=_url, metavar="URL", help="A running detector. Default: the one in the kubeconfig's cluster."
    )
    installation = click.option(
        "--detector",
        "installation",
        metavar="NAMESPACE[/SERVICE]",
        help="Which one, if the cluster has several, or you may not list Services everywhere.",
    )
    return url(installation(command))
