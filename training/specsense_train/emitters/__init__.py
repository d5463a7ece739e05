"""Training and evaluation of emitter classification models. See docs/emitters.md."""
