"""Runs a batch: hands out the files, and takes in the results."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tqdm.contrib.logging import logging_redirect_tqdm

from ..terminal import progress_bar
from .plan import Item, Plan
from .pools import Pool, cluster_pool, local_pool
from .settings import BatchSettings
from .store import OutputStore, open_store
from .summary import CHECK, DONE, FAILED, UNFINISHED, SummaryRow
from .worker import Outcome, StagedOutput, process_files

log = logging.getLogger(__name__)

# Photographs travel in bundles, since a message to a worker costs about as much as a small one's search.
_BUNDLE_FILES, _BUNDLE_BYTES = 128, 4_000_000
_FEWEST_BUNDLES = 64


def run_batch(
    plan: Plan, out: Path, settings: BatchSettings, jobs: int, scheduler: str | None, force: bool
) -> list[SummaryRow]:
    """A line for each file. Ctrl-C ends it early, with the files that are left as unfinished."""
    lines = {item.name: SummaryRow(item.name, UNFINISHED) for item in plan.items}

    def note(news: Iterable[SummaryRow]) -> None:
        for line in news:
            lines[line.name] = line
            if line.status == FAILED:
                log.error("Failed: %s", line.note)
            elif line.status in (DONE, CHECK) and line.note:
                log.warning("%s: %s", line.name, line.note)

    with open_store(out, settings.fingerprint, force) as store, logging_redirect_tqdm([logging.getLogger("facesieve")]):
        try:
            with suppress(KeyboardInterrupt):
                note(plan.left_out)
                note(filter(None, (store.settled(item, plan) for item in plan.items)))
                if waiting := [item for item in plan.items if lines[item.name].status == UNFINISHED]:
                    with cluster_pool(scheduler) if scheduler else local_pool(min(jobs, len(waiting))) as pool:
                        _process(pool, settings, store, waiting, note)
        finally:
            store.summarise(map(plan.without_folders, lines.values()))
    return list(lines.values())


def bundles(items: Sequence[Item]) -> Iterator[list[Item]]:
    """Videos go alone and largest first, so that the batch does not end with one worker on a long one."""
    yield from ([item] for item in sorted(items, key=lambda item: -item.stamp.size) if not item.still)
    stills = [item for item in items if item.still]
    most = min(_BUNDLE_FILES, len(stills) // _FEWEST_BUNDLES)
    bundle, size = [], 0
    for item in stills:
        bundle.append(item)
        size += item.stamp.size
        if len(bundle) >= most or size >= _BUNDLE_BYTES or item is stills[-1]:
            yield bundle
            bundle, size = [], 0


def _process(
    pool: Pool,
    settings: BatchSettings,
    store: OutputStore,
    items: Sequence[Item],
    note: Callable[[Iterable[SummaryRow]], None],
) -> None:
    files = 0
    with progress_bar(sum(item.stamp.size for item in items), unit="B", unit_scale=True) as bar:
        for results in _results(pool, settings, store.staging, list(bundles(items))):
            note(SummaryRow(item.name, FAILED, note=why) for item, why in results if isinstance(why, str))
            note(store.put((item, made) for item, made in results if isinstance(made, StagedOutput)))
            files += len(results)
            bar.set_description_str(f"{files:,} of {len(items):,} files", refresh=False)
            bar.update(sum(item.stamp.size for item, _ in results))


def _results(
    pool: Pool, settings: BatchSettings, staging: Path, work: list[list[Item]]
) -> Iterator[list[tuple[Item, Outcome]]]:
    """If a worker dies, its files are tried once more, one at a time, so that only the guilty one fails."""
    for last_try in (False, True):
        pending = {pool.submit(process_files, settings, staging, bundle): bundle for bundle in work}
        work = []
        for future in pool.as_completed(list(pending)):
            bundle = pending.pop(future)
            try:
                yield list(zip(bundle, future.result(), strict=True))
            except pool.crash:
                if last_try:
                    yield [(item, f"cannot process {item.source}: the worker crashed or was killed") for item in bundle]
                work += ([item] for item in bundle)
