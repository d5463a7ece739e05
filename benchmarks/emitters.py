"""Prints the throughput of spectrum_sense.py with and without --emitters. Run it on an idle machine."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from specsense_train.emitters.interferers import WIFI, generate_wifi_bursts
from specsense_train.emitters.links import draw_link
from specsense_train.emitters.renderer import BurstRenderer, ReceiverModel

APP = Path(__file__).parent.parent / "apps" / "spectrum_sense.py"
RATE_KHZ, CENTER_KHZ, SCENE_MS, SNR_DB = 61_440, 2_440_000, 360, 15
SCENES = {
    "two links": ("FrSky D16", "FlySky AFHDS2A"),
    "two links and Wi-Fi": ("FrSky D16", "FlySky AFHDS2A", WIFI),
    "the two busiest links": ("ExpressLRS F1000", "FlySky AFHDS"),
}


def render_scene(emitters: tuple[str, ...]) -> bytes:
    """Return the scene as ci16 samples."""
    rng = np.random.default_rng(0)
    renderer = BurstRenderer(rng, ReceiverModel(rng, RATE_KHZ, SCENE_MS), CENTER_KHZ)
    for name in emitters:
        if name == WIFI:
            bursts = generate_wifi_bursts(rng, SCENE_MS, CENTER_KHZ)
        else:
            bursts = draw_link(rng, name).generate_bursts(rng, SCENE_MS)
        renderer.add_emitter(bursts, SNR_DB)
    return (renderer.digitize_samples().view(np.float32) * 2**15).astype(np.int16).tobytes()


def measure_wall_time_s(path: Path, option: str, repeat_count: int) -> float:
    """Return the median over `repeat_count` runs."""
    command = [sys.executable, APP, path, *f"--rate {RATE_KHZ}k --freq {CENTER_KHZ}k {option}".split()]
    return statistics.median(
        timeit.repeat(lambda: subprocess.check_output(command), number=1, repeat=repeat_count)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--loops", type=int, default=12, help=f"timed copies of the {SCENE_MS} ms scene (default: 12)"
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs per measurement (default: 3)")
    parser.add_argument("--scene", choices=SCENES, action="append", help="scene to run (default: all)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        short_path, long_path = Path(directory, "short.ci16"), Path(directory, "long.ci16")
        for name in args.scene or SCENES:
            samples = render_scene(SCENES[name])
            short_path.write_bytes(samples)
            with long_path.open("wb") as file:
                file.writelines([samples] * (1 + args.loops))
            for option in ("", "--emitters"):
                # Subtracting the time of the short file removes the startup time.
                short_s = measure_wall_time_s(short_path, option, args.repeats)
                long_s = measure_wall_time_s(long_path, option, args.repeats)
                real_time_factor = args.loops * SCENE_MS / 1e3 / (long_s - short_s)
                print(f"{name:24}{option:12}{real_time_factor:4.1f} x real time", flush=True)


if __name__ == "__main__":
    main()
