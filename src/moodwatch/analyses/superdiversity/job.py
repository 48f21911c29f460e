"""The periodic superdiversity job. Its libraries load only once it has work to do."""

from moodwatch.config import Config
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.jobs import Job


def jobs(config: Config) -> list[Job]:
    """The job over the rolling window, unless it is turned off."""
    every_s = config.superdiversity.every_hours * 3600
    return [Job("superdiversity", every_s, _run, _parts, lane="superdiversity")] if every_s else []


def _parts(workspace: Workspace) -> list[str]:
    from moodwatch.analyses.superdiversity import rolling

    return rolling.parts(workspace)


def _run(workspace: Workspace, part: str) -> None:
    from moodwatch.analyses.superdiversity import rolling

    rolling.run_part(workspace, part)
