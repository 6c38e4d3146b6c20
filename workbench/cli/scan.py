"""`sparksim scan`."""

from typing import Annotated

import typer

from sparksim.cli import options


def scan(
    source: Annotated[
        str, typer.Argument(metavar="FOLDER_OR_URL", help="A folder of event logs, or a History Server's URL.")
    ],
    price: Annotated[float | None, typer.Option(metavar="COST", help="The cost of one core for an hour.")] = None,
    workers: options.Workers = None,
    dask: options.Dask = None,
    json: options.Json = False,
    csv: options.Csv = None,
    html: options.Html = None,
) -> None:
    """Rank many applications by what could be saved, each with its best fix."""
    from sparksim.analysis import ranking
    from sparksim.cli.console import progress_line, say, warn, write_bytes, write_json
    from sparksim.cli.ranking import ranking_text
    from sparksim.support.files import check_output, write_output

    csv_printed = options.prints_csv(csv, json)

    with progress_line() as show:

        def progress(done: int, total: int) -> None:
            if not done:  # only now is it known where the folder's links lead
                for path in filter(None, (None if csv_printed else csv, html)):
                    check_output(path)
            show(f"{done:,} of {total:,} logs")

        ranked = ranking.scan(source, price=price, workers=workers, address=dask, progress=progress, notify=warn)

    if csv and not csv_printed:
        write_output(csv, ranked.to_csv())
    if html:
        from sparksim.report import ranking_page

        write_output(html, ranking_page(ranked))
    if json:
        write_json(ranked.to_dict())
    elif csv_printed:
        write_bytes([ranked.to_csv().rstrip("\n").encode()])
    else:
        print(ranking_text(ranked))
    if not ranked.read:
        say(f"error: no log could be read; {ranked.unread[0].log}: {ranked.unread[0].error}")
        raise typer.Exit(2)
    if ranked.unread and (json or csv_printed):
        warn(f"{len(ranked.unread):,} of {len(ranked.applications):,} logs could not be read; `error` says why")
