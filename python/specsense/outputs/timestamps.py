"""The UTC time of a report."""

from datetime import datetime, timezone

from ..report import Report

# 1980 to 2200. A smaller rx_time counts from the radio's startup, as on a USRP without a time reference.
_UNIX_TIME_RANGE_S = (315_532_800, 7_258_118_400)


def format_utc(report: Report, timespec: str = "milliseconds") -> str | None:
    """Return `rx_time` as RFC 3339 with the suffix Z, as SigMF requires, or None unless it is Unix time."""
    min_s, max_s = _UNIX_TIME_RANGE_S
    if report.rx_time is None or not min_s <= report.rx_time < max_s:
        return None
    utc = datetime.fromtimestamp(report.rx_time, timezone.utc)
    return utc.isoformat(timespec=timespec).replace("+00:00", "Z")
