"""Generates the bundled demo recording: `python -m specsense_train.synth.demo BASE`."""

import sys
from pathlib import Path

import numpy as np
from gnuradio.specsense.phy.lte_downlink import LteCell
from gnuradio.specsense.phy.nr_downlink import NrCell, SsbBurst

from .carriers import CarrierSpec, ReceptionConfig, modulate_carrier
from .channels import Channel
from .interferers import generate_wifi
from .lte_scheduler import draw_lte_grid
from .nr_scheduler import NrSchedulerConfig, draw_nr_grid
from .propagation import LinkConfig
from .receiver import create_ideal_receiver
from .scene import Scene, SpectrumBuffer
from .sigmf_export import write_scene
from .traffic_model import draw_traffic

RATE_KHZ, FRAME_MS, CENTER_HZ = 61_440, 40, 2.375e9


def generate_demo_scene() -> Scene:
    """Generate a 20 MHz LTE carrier, a 15 MHz NR carrier and Wi-Fi packets."""
    rng = np.random.default_rng(7)
    lte_cell = LteCell(100, 301, port_count=2)
    lte_resource_grid = draw_lte_grid(rng, lte_cell, draw_traffic(rng, 40, 100, 0.3))
    nr_cell = NrCell(30, 38, 500, SsbBurst("C", first_subcarrier=108, beams_db=(0.0, -3.0)), "DDDSU")
    nr_config = NrSchedulerConfig("interleaved", sib1_period_ms=20, trs_period_ms=20)
    nr_resource_grid = draw_nr_grid(rng, nr_cell, draw_traffic(rng, 80, 38, 0.5), nr_config)

    buffer = SpectrumBuffer(RATE_KHZ, FRAME_MS, create_ideal_receiver(RATE_KHZ))
    reception, link = ReceptionConfig(FRAME_MS, -RATE_KHZ, RATE_KHZ, 18), LinkConfig(Channel("EPA", 5))
    for spec, grid, center_khz, pci in (
        (CarrierSpec("LTE", 20), lte_resource_grid, -19_000, lte_cell.pci),
        (CarrierSpec("NR", 15, 30), nr_resource_grid, 50, nr_cell.pci),
    ):
        (emission,) = modulate_carrier(rng, spec, [(grid, link, 0)], reception)
        emission.metadata["pci"] = pci
        buffer.add_emission(rng, emission, center_khz, reception.snr_db)
    buffer.add_emission(rng, generate_wifi(rng, FRAME_MS, 16_560)[0], 20_000, 20)
    buffer.add_noise(rng)
    samples = buffer.to_samples()
    return Scene(samples / (1.1 * np.abs(samples).max()), RATE_KHZ * 1e3, buffer.truth)


if __name__ == "__main__":
    description = "Synthetic LTE, NR and Wi-Fi"
    write_scene(generate_demo_scene(), Path(sys.argv[1]), description, as_int8=True, center_hz=CENTER_HZ)
