"""Associates bands across frames and sweep steps. Every output lists the resulting tracks."""
