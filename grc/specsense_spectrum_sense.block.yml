id: specsense_spectrum_sense
label: Spectrum Sense
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: type
    label: Input Type
    dtype: enum
    default: cf32
    options: [cf32, ci16, ci8, cu8]
    option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8]
    hide: part
    option_attributes:
        port: [complex, sc16, sc8, sc8]
-   id: sample_rate
    label: Sample Rate (S/s)
    dtype: real
    default: max(samp_rate, 250e3)
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
-   id: when_busy
    label: When Busy
    dtype: enum
    default: wait
    options: [wait, drop]
    option_labels: [Wait (files), Drop frames (radios)]
-   id: length_tag
    label: Burst Length Tag
    dtype: string
    default: packet_len
    hide: part
-   id: stale_frames
    label: Stale Frames
    dtype: int
    default: '0'
    hide: part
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
-   id: cells
    label: Identify Cells
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
-   id: emitters
    label: Classify Emitters
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
-   id: emitter_model
    label: Emitter Model (ONNX)
    dtype: file_open
    default: ''
    hide: ${ 'none' if emitters else 'all' }
-   id: model
    label: Model (ONNX)
    dtype: file_open
    default: ''
    hide: ${ 'none' if model else 'part' }
-   id: provider
    label: Execution Provider
    dtype: string
    default: CPUExecutionProvider
    hide: part

inputs:
-   domain: stream
    dtype: ${ type.port }

outputs:
-   domain: message
    id: analysis
    optional: true
-   domain: message
    id: reports
    optional: true

asserts:
- ${ 250e3 <= sample_rate <= 500e6 }
- ${ abs(center_freq) <= 1e12 }
- ${ stale_frames >= 0 }
- ${ 1 <= average <= 1000 }
- ${ usable_bandwidth == 0 or usable_bandwidth >= 1e3 }
- ${ calibration is None or abs(calibration) <= 300 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.spectrum_sense(
            ${sample_rate},
            center_freq=${center_freq},
            type='${type}',
            when_busy='${when_busy}',
            length_tag=${length_tag},
            stale_frames=${stale_frames},
            model=${model},
            provider=${provider},
            average=${average},
            cells=${cells},
            emitters=${emitters},
            emitter_model=${emitter_model} if ${emitters} else None,
            usable_bandwidth=${usable_bandwidth},
            calibration=${calibration})
    callbacks:
    - set_sample_rate(${sample_rate})
    - set_center_freq(${center_freq})
    - set_average(${average})
    - set_usable_bandwidth(${usable_bandwidth})
    - set_calibration(${calibration})
    - set_model(${model})

documentation: |-
    Detects 5G NR, LTE and other signals in an IQ stream, with one report per 40 ms frame. It contains the Spectrogram, Segmenter, Band Extractor, Cell Identifier, Emitter Classifier and Signal Tracker.

    Sample Rate: 0.25 to 500 MS/s.
    Center Frequency: 0 if unknown; band edges are then offsets from the center.
    When Busy: Wait applies backpressure and loses no samples. Drop discards and counts complete frames, so that a radio never blocks.
    Stale Frames: the number of frames to discard after the sample rate or center frequency changes, here or by a tag, because the radio's buffers hold older samples. A tag that starts a burst or a recording's capture discards none. Use 5 for the PlutoSDR Source, 7 for a Soapy or UHD source.
    Average: the number of frames since the last retune over which LTE and NR are averaged. It does not apply to Unknown signals, which an energy detector finds.
    Usable Bandwidth: the receiver's passband around the center frequency. Bands outside it are removed, and bands that cross its edge are marked as cut. 0 selects the stream's rx_bandwidth tag, or else the sample rate.
    Calibration: the level at the antenna, in dBm, that gives 0 dBFS at 0 dB gain; it sets each band's power_dbm. Without an rx_gain tag, enter the level at the gain in use. None leaves power_dbm empty.
    Identify Cells: decode the PCIs of LTE and NR carriers.
    Classify Emitters: classify Unknown bands as drone controllers, or as your own devices with an Emitter Model.
    Model: empty for the shipped model.

    Tags: rx_rate and rx_freq override Sample Rate and Center Frequency, rx_bandwidth sets the usable bandwidth in Hz, rx_gain the gain in dB, and rx_time sets the reports' timestamps. A frame never spans a change of rate, frequency or time, or the end of a burst that the length tag marks. If a radio loses samples between buffers, set its buffer size to 40 ms.

    Output "analysis" connects to this category's sinks.

    Output "reports" is a PMT dictionary for other blocks: frame, time_s, duration_s, center_hz, sample_rate, usable_bandwidth_hz, first_sample, rx_time, floor_dbfs, clipped, dropped, gain_db, capture, warnings, passband_hz and bands. Each band has id (of its track), label (NR, LTE or Unknown), low_hz, high_hz, confidence, power_dbfs, power_dbm, snr_db, duty, start_s, duration_s, channel_hz, cut, bursts, cells, verified, carrier_id, shared, emitter and emitter_confidence.

file_format: 1
