"""Data-parallel training processes: their group, and a launcher for the local machine."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.distributed
import torch.multiprocessing
from gnuradio.specsense.errors import TrainingError
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector


@dataclass(frozen=True)
class ProcessGroup:
    """This process's rank and device in a training run. The default is a single process on the CPU."""

    rank: int = 0
    world_size: int = 1
    device: str = "cpu"

    @classmethod
    def from_environment(cls) -> "ProcessGroup":
        """Join the group that torchrun's environment variables describe, on a GPU if one is available."""
        rank, world_size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        device = "cpu"
        if torch.cuda.is_available():
            if int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > (gpu_count := torch.cuda.device_count()):
                raise TrainingError(f"each process requires a separate GPU; use --nproc-per-node {gpu_count}")
            device = f"cuda:{int(os.environ.get('LOCAL_RANK', 0))}"
            torch.cuda.set_device(device)
        if world_size > 1 and not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo" if device == "cpu" else "nccl")
        return cls(rank, world_size, device)

    def reduce_sum(self, values: Tensor) -> Tensor:
        """Sum `values` over all ranks, in place."""
        if self.world_size > 1:
            torch.distributed.all_reduce(values)
        return values

    def reduce_gradients(self, network: nn.Module) -> None:
        """Sum the gradients over all ranks.

        DistributedDataParallel does not apply: ranks process different numbers of batches, possibly zero.
        """
        if self.world_size == 1:
            return
        weights = list(network.parameters())
        local_gradients = [
            (torch.zeros_like(weight) if weight.grad is None else weight.grad).contiguous()
            for weight in weights
        ]
        gradients = self.reduce_sum(parameters_to_vector(local_gradients))
        sizes = [weight.numel() for weight in weights]
        for weight, gradient in zip(weights, gradients.split(sizes), strict=True):
            weight.grad = gradient.view(weight.shape)


def destroy_process_group() -> None:
    """Call before exiting: a process that exits with an initialized group may abort."""
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


def _run_worker(
    rank: int, world_size: int, thread_count: int, store_path: Path, target: Callable[[], None]
) -> None:
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(world_size), GLOO_SOCKET_IFNAME="lo")
    torch.set_num_threads(thread_count)
    store = torch.distributed.FileStore(str(store_path), world_size)
    torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=world_size)
    target()


def run_in_processes(target: Callable[[], None], process_count: int) -> None:
    """Run `target` in `process_count` local processes, dividing this process's thread count among them.

    Unlike torchrun's workers, they listen only on the loopback interface.
    """
    thread_count = max(1, torch.get_num_threads() // process_count)
    with tempfile.TemporaryDirectory() as store_directory:
        arguments = (process_count, thread_count, Path(store_directory, "store"), target)
        try:
            torch.multiprocessing.spawn(_run_worker, arguments, process_count)
        except torch.multiprocessing.ProcessRaisedException as error:  # the message is a full traceback
            raise TrainingError(str(error).splitlines()[-1].split(": ", 1)[-1]) from error
        except torch.multiprocessing.ProcessExitedException as error:  # for example, out of memory
            raise TrainingError(f"training {error}; repeat the command to resume") from error
