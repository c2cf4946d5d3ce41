import click

import mcno
from leaderboards import RUNS
from leaderboards.publishing import publish
from leaderboards.search import SEARCHED, recorded_trials, search
from leaderboards.tables import BENCHES
from pdegen.errors import unknown


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHES)))
@click.option("--models", metavar="A,B", help="Only these of each bench's models.")
@click.option("--seeds", type=int, help="Only the first seeds.")
@click.option("--minutes", type=float, help="Cap each run.  [default: the table's own]")
@click.option("--workers", default=1, help="Runs at once.")
@click.option("--search", "search_again", is_flag=True, help="Repeat the recorded searches of `tuned`.")
def main(
    names: tuple[str, ...],
    models: str | None,
    seeds: int | None,
    minutes: float | None,
    workers: int,
    search_again: bool,
) -> None:
    """Run the benches NAMES, or all, and add their rows to the tables under datasets/."""
    benches = {name: BENCHES[name] for name in names or BENCHES}
    known = sorted({model for bench in benches.values() for model in bench.models})
    wanted = [model.strip().lower() for model in models.split(",")] if models else known
    for model in wanted:
        if model not in known:
            raise click.UsageError(str(unknown("model", model, known)))
    for name, bench in benches.items():
        chosen = [model for model in bench.models if model in wanted]
        if not chosen:
            continue
        if bench.searches:
            for model in filter(SEARCHED.__contains__, chosen):
                if search_again or not recorded_trials(bench.dataset, model):
                    search(bench.dataset, model, bench.options["resolutions"], bench.minutes, workers)
        caps = {model: minutes or bench.cap(model) for model in chosen}
        for cap in dict.fromkeys(caps.values()):
            alike = [model for model in chosen if caps[model] == cap]
            board = mcno.bench(
                bench.dataset,
                alike,
                protocol=bench.protocol,
                set=bench.settings(alike, cap),
                workers=workers,
                output=RUNS / name,
                **bench.options | ({"seeds": seeds} if seeds else {}),
            )
            board.print()
            publish(RUNS / name, bench.folder)


main()
