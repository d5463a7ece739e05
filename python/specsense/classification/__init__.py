"""Emitter classification of Unknown signals from burst shape and timing. See docs/emitters.md."""
