"""The command line above some output, which may be all that names its namespace or its object."""

import re
from typing import NamedTuple

from detector.readers.text.values import kind_of

_PROGRAM = re.compile(r"(?:^|[\s$#%>/`])(?:kubectl(?:\.exe)?|oc|kc?)\s+(?=-|[a-z]+\b)")
_VERBS = frozenset({"get", "describe", "events", "logs", "rollout", "delete", "adm", "apply", "exec", "top", "version"})
_WITH_VALUE = frozenset(
    {"-n", "--namespace", "-o", "--output", "-l", "--selector", "--field-selector", "--context", "--kubeconfig"}
    | {"--sort-by", "--for", "--types", "-c", "-L"}
)


class Command(NamedTuple):
    verb: str = ""
    kind: str = ""  # empty if it asks for several
    name: str = ""
    namespace: str = ""
    is_complete: bool = False  # it lists everything of its kinds in its namespace


def command_in(line: str) -> Command | None:
    program = _PROGRAM.search(line, 0, 160)
    if program is None:
        return None
    text, pipe, _ = line[program.end() : program.end() + 1000].partition("|")
    words, flags, tokens = [], {}, iter(text.replace("`", " ").split())
    for token in tokens:
        flag, equals, value = token.partition("=")
        if not token.startswith("-"):
            words.append(token)
        elif token.startswith("-n") and len(flag) > 2 and not equals:
            flags["-n"] = token[2:]
        else:
            flags[flag] = next(tokens, "") if flag in _WITH_VALUE and not equals else value
    if not words or words[0] not in _VERBS:
        return None
    verb, target, name = (*words, "", "")[:3]
    if "/" in target:
        target, _, name = target.partition("/")
    namespace = (flags.get("-n") or flags.get("--namespace") or "").strip("'\":,.")
    is_narrowed = pipe or name or any(flag.startswith(("-l", "--selector", "--field")) for flag in flags)
    return Command(
        verb,
        "" if "," in target or target == "all" else kind_of(target),
        name if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name) else "",
        namespace if re.fullmatch(r"[a-z0-9-]+", namespace) else "",
        verb == "get" and not is_narrowed,
    )
