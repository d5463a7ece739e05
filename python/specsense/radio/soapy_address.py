"""Parses "soapy:" addresses."""

ADDRESS_PREFIX = "soapy:"


def parse_device_arguments(address: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in address.removeprefix(ADDRESS_PREFIX).split(","))
    return {key.strip(): value.strip() for key, _, value in pairs}


def resolve_address(address: str) -> str:
    """Return the IIO URI for driver=plutosdr, whose module does not report overflows, or else `address`."""
    arguments = parse_device_arguments(address) if address.startswith(ADDRESS_PREFIX) else {}
    if arguments.get("driver") != "plutosdr":
        return address
    return arguments.get("uri", f"ip:{arguments['hostname']}" if "hostname" in arguments else "usb:")
