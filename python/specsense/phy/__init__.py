"""3GPP sequences, tables, band plans and resource grids, shared by the runtime, stand-in and training."""
