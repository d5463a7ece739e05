"""Synthetic scenes: emitter waveforms, propagation channels and receiver impairments."""
