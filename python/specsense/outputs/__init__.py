"""Writes reports and tracks to files, sockets and the terminal."""

from ..analysis import Analysis


class Output:
    def write_analysis(self, analysis: Analysis) -> None:
        """Called for each tracked frame in order, on a flowgraph thread. Must not retain `analysis`."""
        raise NotImplementedError

    def process_events(self) -> bool:
        """Called periodically on the command line's main thread. Return False to end the run."""
        return True

    def close(self) -> None:
        """Called after the last frame, also if the run was interrupted or failed."""

    def wait_until_dismissed(self) -> None:
        """Called by the command line after a successful run, once every output is closed."""
