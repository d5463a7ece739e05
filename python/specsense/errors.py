"""The exceptions that users see. Each message names the cause and, where there is one, the remedy."""


class SpecsenseError(ValueError):
    """Base class of the errors that invalid input or a failed device causes."""


class UsageError(SpecsenseError):
    """Invalid command-line arguments; the exit status is 2."""


class ConfigError(SpecsenseError):
    """An invalid parameter of a block, function or config dataclass."""


class RecordingError(SpecsenseError):
    """A recording or sample array that cannot be read or analyzed."""


class ModelError(SpecsenseError):
    """A model or checkpoint that cannot be loaded or run."""


class OutputError(SpecsenseError):
    """An output file, directory or endpoint that cannot be used."""


class RadioError(SpecsenseError):
    """A radio that cannot be opened, or that stopped delivering samples."""


class SettingRejectedError(RadioError):
    """A setting outside the radio's range. The link is still usable."""


class DependencyError(SpecsenseError):
    """A required library, program or display is not available."""


class TrainingError(SpecsenseError):
    """An invalid data set or run directory, or a run that diverged."""


def format_error(error: BaseException) -> str:
    """Return a single-line message. Unexpected exception types keep their name."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    message = " ".join(str(error).split())
    return message if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {message}"
