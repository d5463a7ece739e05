"""Prints the results of the speed benchmarks in aligned columns."""


def print_heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def print_result(name: str, value: float, unit: str, detail: str = "") -> None:
    print(f"  {name:42}{detail:>18}{value:9.2f} {unit}", flush=True)
