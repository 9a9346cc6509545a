"""The command line. It exits with 1 if a score is below its threshold, or if shuffling changed a root."""

import argparse
import sys
from collections import defaultdict

from detector.engine.output import Subject
from planted import cases, scoring
from planted.scoring import Score, Verdict


def _seeds(text: str) -> range:
    first, _, last = text.partition("-")
    if not first.isdecimal() or not (last or first).isdecimal() or int(last or first) < int(first):
        raise argparse.ArgumentTypeError(f"expected a seed or a range such as 1-200, got {text!r}")
    return range(int(first), int(last or first) + 1)


def _title(subject: Subject) -> str:
    return f"{subject.kind} {subject.namespace}/{subject.name}".replace(" /", " ")


def _show(seed: int, shuffled: bool) -> None:
    case = cases.build(seed, shuffled)
    engine = scoring.replay(case.recording)
    print(f"Seed {seed}: {case.sort}. True cause: {_title(case.truth.subjects()[0])}")
    for seconds, text, _ in sorted(case.scene.story, key=lambda step: step[0]):
        if text:
            print(f"  {seconds:+8.0f} s  {text}")
    for role, apps in (("Victim", case.scene.victims), ("Bystander", case.scene.bystanders)):
        for app in apps:
            incidents = scoring.incidents_of(engine, app)
            print(f"{role} {app.namespace}/{app.name}{'' if incidents else ': no alert fires'}")
            for incident in incidents:
                print(f"  root {_title(incident.root)}, {'confident' if incident.confident else 'not sure'}")
                for cause in incident.causes:
                    change = f": {cause.change.text}" if cause.change else ""
                    print(f"    {cause.points:+5.1f} {_title(cause.subject)}{change}")
                    for line in cause.evidence:
                        print(f"            {line}")
    for alert in engine.firing():
        print(f"Firing: {alert.labels['alertname']} on {_title(alert.subject)}")
    print(scoring.judge(case, engine))


def _miss(verdict: Verdict) -> str:
    if verdict.confidently_wrong:
        return "wrong and confident"
    if not verdict.noticed:
        return "no alert"
    return "second or third" if verdict.among_three else "not among three"


def _report(verdicts: list[Verdict]) -> None:
    score, confident = Score.of(verdicts), sum(verdict.confident for verdict in verdicts)
    print(f"{len(verdicts)} cases")
    print(f"first                 {score.first:6.1%}  (needs {scoring.FIRST:.0%})")
    print(f"among three           {score.among_three:6.1%}  (needs {scoring.AMONG_THREE:.0%})")
    needed = f"needs {scoring.RIGHT_WHEN_CONFIDENT:.0%}"
    print(f"right when confident  {score.right_when_confident:6.1%}  ({needed}; confident in {confident})")
    for sort in sorted({verdict.sort for verdict in verdicts if not verdict.first}):
        of_sort = [verdict for verdict in verdicts if verdict.sort == sort]
        misses = defaultdict(list)
        for verdict in of_sort:
            if not verdict.first:
                misses[_miss(verdict)].append(str(verdict.seed))
        seeds = "; ".join(f"{miss}: {' '.join(seeds)}" for miss, seeds in misses.items())
        print(f"  {sort:30} {sum(verdict.first for verdict in of_sort)}/{len(of_sort)}  {seeds}")
    if misled := [str(verdict.seed) for verdict in verdicts if verdict.bystander_misled]:
        print(f"An unrelated failure got a wrong and confident cause in: {' '.join(misled)}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m planted", description="Judges the ranking of causes.")
    parser.add_argument("--seeds", type=_seeds, default="1-200", help="a range of seeds (default: %(default)s)")
    parser.add_argument("--shuffle", action="store_true", help="also run each case with other names, in another order")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one case, and the detector's answer")
    arguments = parser.parse_args()
    if arguments.show is not None:
        _show(arguments.show, arguments.shuffle)
        return 0
    verdicts, changed = [], []
    for seed in arguments.seeds:
        case = cases.build(seed)
        engine = scoring.replay(case.recording)
        verdicts.append(scoring.judge(case, engine))
        if arguments.shuffle:
            twin = cases.build(seed, shuffled=True)
            before, after = scoring.roots(case, engine), scoring.roots(twin, scoring.replay(twin.recording))
            if before != after:
                pairs = [f"{old} became {new}" for old, new in zip(before, after, strict=True) if old != new]
                changed.append(f"  {seed} {case.sort}: {'; '.join(pairs)}")
    _report(verdicts)
    if arguments.shuffle:
        print(f"Shuffling changed a root in {len(changed)} cases", *changed, sep="\n")
    return 0 if Score.of(verdicts).passes and not changed else 1


if __name__ == "__main__":
    sys.exit(main())
