"""Range checks and frequency formatting that all radio drivers share."""

from ..errors import SettingRejectedError


def format_mhz(frequency_hz: float) -> str:
    return f"{frequency_hz / 1e6:.7g}"


def check_range(setting_name: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise SettingRejectedError(
            f"this radio's {setting_name} must be from {low:g} to {high:g} {unit}, not {value:.7g}"
        )


def check_frequency(center_hz: float, tuning_range: tuple[float, float]) -> None:
    check_range("frequency", center_hz / 1e6, tuning_range[0] / 1e6, tuning_range[1] / 1e6, "MHz")
