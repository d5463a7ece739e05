"""Creates onnxruntime sessions."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import onnxruntime

from .errors import ConfigError, ModelError

DEFAULT_PROVIDER = "CPUExecutionProvider"

ModelPath = str | PathLike[str] | None  # None or an empty string selects the shipped model

# onnxruntime's messages for a model that is newer than the library.
_VERSION_PATTERNS = {
    "IR version": r"Unsupported model IR version: (\d+)",
    "opset": r"Opset (\d+) is under development",
}


class Session(onnxruntime.InferenceSession):
    """Raises ModelError where onnxruntime would print to stdout and retry on the CPU."""

    def __init__(self, path: Path, content: bytes, options: Any, provider: str) -> None:
        self._description = f"{path} with {provider}"
        super().__init__(content, options, providers=[provider])

    # The constructor's keyword `enable_fallback` is ignored by older releases, which only have this flag.
    _enable_fallback = property(lambda self: False, lambda self, value: None)

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        try:
            return super().run(output_names, input_feed, run_options)
        except Exception as error:
            raise ModelError(f"onnxruntime failed to run {self._description}: {error}") from error


def _create_session(path: Path, content: bytes, provider: str, threads: int) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised as exceptions, so logging would duplicate them
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return Session(path, content, options, provider)


def _create_model_error(path: Path, error: Exception) -> ModelError:
    for name, pattern in _VERSION_PATTERNS.items():
        if match := re.search(pattern, str(error)):
            return ModelError(
                f"{path} has ONNX {name} {match[1]}, which needs a newer onnxruntime than "
                f"{onnxruntime.__version__}; run `pip install --upgrade onnxruntime`"
            )
    if "PROTOBUF" in str(error).upper() or "graph was found" in str(error):
        return ModelError(f"{path} is not a readable ONNX model; make one with specsense-train export")
    return ModelError(f"onnxruntime {onnxruntime.__version__} cannot load {path}: {error}")


def open_session(path: Path, provider: str = DEFAULT_PROVIDER, threads: int = 1) -> Session:
    """Raise ModelError if the model is invalid, and ConfigError if `provider` cannot run it."""
    if provider not in (available := onnxruntime.get_available_providers()):
        raise ConfigError(f"onnxruntime has no {provider}; choose from {', '.join(available)}")
    content, remedy = path.read_bytes(), f"check its libraries and device, or use {DEFAULT_PROVIDER}"
    try:
        session = _create_session(path, content, provider, threads)
    except Exception as error:  # onnxruntime's exceptions have no narrower base class
        if provider == DEFAULT_PROVIDER:
            raise _create_model_error(path, error) from error
        open_session(path)  # raises ModelError if the model is the cause
        raise ConfigError(f"{provider} cannot load {path}: {error}; {remedy}") from error
    if provider not in session.get_providers():  # onnxruntime omits a provider whose library fails to load
        raise ConfigError(f"{provider} failed to initialize; {remedy}")
    return session
