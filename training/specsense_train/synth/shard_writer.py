"""Generates the shards that are missing from a data set, in local processes or on a Dask cluster."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import threadpoolctl
from gnuradio.specsense.errors import DependencyError, TrainingError
from gnuradio.specsense.files import write_atomically
from rich.console import Console
from rich.progress import track

from .. import shards
from .presets import ShardJob


def get_shard_path(directory: Path, job: ShardJob) -> Path:
    return directory / job.split / (job.name + shards.SUFFIX)


def write_missing_shards(
    directory: Path, jobs: list[ShardJob], worker_count: int | None = None, scheduler: str | None = None
) -> None:
    """Only this process writes files, so the cluster at `scheduler` needs no shared file system."""
    missing_jobs = [job for job in jobs if not _is_shard_complete(directory, job)]
    for split in {job.split for job in missing_jobs}:
        (directory / split).mkdir(parents=True, exist_ok=True)
    if scheduler:
        results = _run_cluster_jobs(missing_jobs, scheduler)
    else:
        results = _run_local_jobs(missing_jobs, worker_count or len(os.sched_getaffinity(0)))
    for job, content in track(results, "Synthesizing", len(missing_jobs), console=Console(stderr=True)):
        # A run with more frames replaces the truncated last shard of an earlier run.
        existing_paths = _find_shard_files(directory, job)
        write_atomically(get_shard_path(directory, job), content)
        for path in existing_paths:
            if _parse_frame_count(path) < job.frame_count:
                path.unlink(missing_ok=True)


def _run_job(job: ShardJob) -> bytes:
    threadpoolctl.threadpool_limits(1)  # the BLAS thread count changes the rounding of sums
    return job.generate_shard()


def _run_local_jobs(jobs: list[ShardJob], worker_count: int) -> Iterator[tuple[ShardJob, bytes]]:
    pool = ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn"))
    try:
        pending_jobs = {pool.submit(_run_job, job): job for job in jobs}
        for future in as_completed(pending_jobs):
            yield pending_jobs.pop(future), future.result()
    except BrokenProcessPool:
        raise TrainingError(
            "a worker was killed; if it ran out of memory, resume with fewer --workers"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _run_cluster_jobs(jobs: list[ShardJob], scheduler: str) -> Iterator[tuple[ShardJob, bytes]]:
    try:
        import distributed
    except ImportError:
        raise DependencyError("--scheduler requires Dask; pip install './training[cluster]'") from None

    with distributed.Client(scheduler) as client:
        pending_jobs = {client.submit(_run_job, job): job for job in jobs}
        for future in distributed.as_completed(pending_jobs):
            yield pending_jobs.pop(future), future.result()


def _is_shard_complete(directory: Path, job: ShardJob) -> bool:
    return any(_parse_frame_count(path) >= job.frame_count for path in _find_shard_files(directory, job))


def _find_shard_files(directory: Path, job: ShardJob) -> list[Path]:
    """Return the files with the job's preset, split, seed and index, and any frame count."""
    if (exact_path := get_shard_path(directory, job)).exists():
        return [exact_path]
    return list(exact_path.parent.glob(f"{job.name.rpartition('-')[0]}-*"))


def _parse_frame_count(path: Path) -> int:
    return int(path.stem.rpartition("-")[2])
