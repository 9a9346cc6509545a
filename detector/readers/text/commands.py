"""The command line above some output. It may be all that names the kind, the namespace or the object."""

import re
from typing import NamedTuple

from detector.readers.kind_names import KindName, kind_named

_PROGRAM = re.compile(r"(?:^|[\s$#%>/`\[])(kubectl(?:\.exe)?|oc|kc?|kubecolor|flux)\s+(?=-|[a-z]+\b)")
_PROMPT = re.compile(r"[$#%>\u276f➜λ]")
_K9S_TITLE = re.compile(r"[┌╭─━ ]*+([A-Za-z][\w./-]*+)(?:\(([\w/.-]*+)\))?\[[\d,]+\]")
_VERBS = frozenset(
    {"get", "describe", "events", "logs", "rollout", "delete", "adm", "apply", "exec", "top", "version", "project"}
)
_WITH_VALUE = frozenset(
    {
        *("-n", "--namespace", "-o", "--output", "-l", "--selector", "--field-selector", "--status-selector"),
        *("--context", "--kubeconfig", "--sort-by", "--for", "--types", "-c", "--container", "-L", "--tail"),
    }
)
_NARROWING = ("-l", "--selector", "--field-selector", "--status-selector", "-f", "--filename", "-k", "--raw")
_LONGEST_PROMPT = 160
_LONGEST = 2000


class _Dialect(NamedTuple):
    """How a program's command line differs from kubectl's."""

    default_namespace: str = ""
    families: tuple[str, ...] = ()  # words that come before a kind, as in `get sources git`


_DIALECTS = {"flux": _Dialect("flux-system", ("sources", "source", "images"))}


class Command(NamedTuple):
    verb: str = ""
    kind: KindName = KindName()  # none if it asks for several
    name: str = ""
    namespace: str = ""
    all_namespaces: bool = False
    is_complete: bool = False  # it lists everything of its kinds in its namespace
    is_typed: bool = False  # at a prompt or on a line of its own, and not just named in a sentence
    has_prompt: bool = False
    columns: tuple[tuple[str, str], ...] = ()  # custom ones: each heading, and the path of its field
    container: str = ""
    words: str = ""  # the program, the verb and the kind, by which a report can refer to it


def may_be_a_command(line: str) -> bool:
    return len(line) < _LONGEST and _PROGRAM.search(line, 0, _LONGEST_PROMPT) is not None


def command_in(line: str) -> Command | None:
    program = _PROGRAM.search(line, 0, _LONGEST_PROMPT)
    if program is None:
        return _k9s_view(line)
    text, pipe, _ = line[program.end() : program.end() + _LONGEST].partition("|")
    words, flags = _words_and_flags(text)
    if not words or words[0] not in _VERBS:
        return None
    dialect = _DIALECTS.get(program[1], _Dialect())
    if len(words) > 1 and words[1] in dialect.families:
        del words[1]
    if words[0] == "rollout" and len(words) > 1:
        words[:2] = [f"rollout {words[1]}"]
    verb, target, name = (*words, "", "")[:3]
    if "/" in target:
        target, _, name = target.partition("/")
    elif verb in ("logs", "project"):
        target, name = "", target
    is_narrowed = bool(pipe or name) or any(flag.startswith(_NARROWING) for flag in flags)
    before = line[: program.start(1)]
    has_prompt = _PROMPT.search(before) is not None
    return Command(
        verb,
        KindName() if "," in target or target == "all" else kind_named(target),
        name if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name) else "",
        _namespace(flags) or dialect.default_namespace,
        all_namespaces="-A" in flags or "--all-namespaces" in flags,
        is_complete=verb == "get" and not is_narrowed,
        is_typed=has_prompt or len(before.split()) <= 1,  # as after `sudo`
        has_prompt=has_prompt,
        columns=_custom_columns(text),
        container=flags.get("-c") or flags.get("--container", ""),
        words=" ".join(filter(None, (program[1], verb, target[:80]))),
    )


def _words_and_flags(text: str) -> tuple[list[str], dict[str, str]]:
    words: list[str] = []
    flags: dict[str, str] = {}
    tokens = iter(text.replace("`", " ").split())
    for token in tokens:
        flag, equals, value = token.partition("=")
        if not token.startswith("-"):
            words.append(token)
        elif token.startswith("-n") and len(flag) > 2 and not equals:
            flags["-n"] = token[2:]
        elif flag in _WITH_VALUE and not equals:
            flags[flag] = next(tokens, "")
        else:
            flags[flag] = value
    return words, flags


def _namespace(flags: dict[str, str]) -> str:
    namespace = (flags.get("-n") or flags.get("--namespace") or "").strip("'\":,.]")
    return namespace if re.fullmatch(r"[a-z0-9-]{1,63}", namespace) else ""


def _custom_columns(text: str) -> tuple[tuple[str, str], ...]:
    _, _, specification = text.partition("custom-columns=")
    specification = re.sub(r"""["'\\{}]""", "", specification.partition(" -")[0])
    columns = (column.partition(":") for column in specification.split(","))
    return tuple((heading.strip(), path.split()[0].lstrip(".")) for heading, _, path in columns if path.strip())


def _k9s_view(line: str) -> Command | None:
    """Returns the command that the title of a k9s frame stands for, as in `Pods(shop)[3]`.

    A frame scrolls and filters, so it is never a complete list.
    """
    title = _K9S_TITLE.match(line)
    if title is None or not ("─" in line or title[2]):
        return None
    namespace, _, _ = (title[2] or "").partition("/")  # a workload's pods are under `namespace/name`
    kind = kind_named(title[1].rpartition("/")[2].lower())
    return Command("get", kind, "", "" if namespace in ("all", "-") else namespace, is_typed=True, words="k9s")
