id: specsense_band_extractor
label: Band Extractor
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: average
    label: Average (frames)
    dtype: int
    default: '10'
-   id: usable_bandwidth
    label: Usable Bandwidth (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if usable_bandwidth else 'part' }
-   id: calibration
    label: Calibration (dBm)
    dtype: raw
    default: None
    hide: ${ 'part' if calibration is None else 'none' }

inputs:
-   domain: message
    id: scores

outputs:
-   domain: message
    id: analysis
    optional: true
-   domain: message
    id: reports
    optional: true

asserts:
- ${ 1 <= average <= 1000 }
- ${ usable_bandwidth == 0 or usable_bandwidth >= 1e3 }
- ${ calibration is None or abs(calibration) <= 300 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.band_extractor(${average}, usable_bandwidth=${usable_bandwidth}, calibration=${calibration})
    callbacks:
    - set_average(${average})
    - set_usable_bandwidth(${usable_bandwidth})
    - set_calibration(${calibration})

documentation: |-
    The third stage of Spectrum Sense. Finds LTE and NR carriers in the Segmenter's "scores" and tests their structure; an energy detector finds Unknown signals, including interferers inside carriers. Each band has edges, power, SNR and duty cycle.

    Average: the number of frames since the last retune over which LTE and NR are averaged. It does not apply to Unknown signals.
    Usable Bandwidth: the receiver's passband around the center frequency. Bands outside it are removed, and bands that cross its edge are marked as cut. 0 selects the stream's rx_bandwidth tag, or else the sample rate.
    Calibration: the level at the antenna, in dBm, that gives 0 dBFS at 0 dB gain; it sets each band's power_dbm. Without an rx_gain tag, enter the level at the gain in use. None leaves power_dbm empty.

    Output "analysis" connects to later stages and to this category's sinks. Output "reports" is the PMT dictionary that the documentation of Spectrum Sense describes.

file_format: 1
