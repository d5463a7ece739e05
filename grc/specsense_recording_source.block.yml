id: specsense_recording_source
label: Recording Source
category: '[Spectrum Sense]'
flags: [python, throttle]

parameters:
-   id: file
    label: File
    dtype: file_open
    default: ''
-   id: type
    label: Output Type
    dtype: enum
    default: cf32
    options: [cf32, ci16, ci8, cu8]
    option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8]
    hide: part
    option_attributes:
        port: [complex, sc16, sc8, sc8]
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
-   id: real_time
    label: Real Time
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
-   id: format
    label: Sample Type
    dtype: string
    default: ''
    category: Overrides
    hide: ${ 'none' if format else 'part' }
-   id: sample_rate
    label: Sample Rate (S/s)
    dtype: real
    default: '0'
    category: Overrides
    hide: ${ 'none' if sample_rate else 'part' }
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
    category: Overrides
    hide: ${ 'none' if center_freq else 'part' }

outputs:
-   domain: stream
    dtype: ${ type.port }

asserts:
- ${ sample_rate == 0 or 250e3 <= sample_rate <= 500e6 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.recording_source(
            ${file},
            type='${type}',
            repeat=${repeat},
            real_time=${real_time},
            format=${format} or None,
            sample_rate=${sample_rate} or None,
            center_freq=${center_freq} or None)
    callbacks:
    - set_repeat(${repeat})
    - set_real_time(${real_time})

documentation: |-
    Plays a recording: SigMF (metadata, data or archive), WAV, File Meta Sink, .sdriq, .npy, .mat or raw IQ. An empty File selects the bundled demo: 40 ms of LTE, NR and Wi-Fi at 61.44 MS/s, as complex int8.

    Output Type: complex float32 works for any recording. The recording's native type, if it is listed, avoids the conversion.
    Real Time: play at the recording's sample rate, without a Throttle block. Otherwise samples are output as fast as the flowgraph consumes them.
    Overrides: empty or 0 selects the value in the file's metadata. A file that does not state its rate requires Sample Rate. A raw file requires a Sample Type such as ci16 unless its extension specifies one.

    Tags: rx_rate (S/s) and rx_freq (Hz) on the first sample of each capture. If the file states them, also rx_gain (dB) and rx_time (Unix time, as integer and fractional seconds; not in repetitions).

file_format: 1
