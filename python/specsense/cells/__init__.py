"""LTE and NR cell search: physical cell identities (PCIs) from the PSS and SSS.

`search` selects the hypotheses to test, `decoder` runs the steps that follow a PSS peak, and `tracker`
schedules the searches. Times are in ms and frequencies in kHz unless a name has another unit.
"""
