id: specsense_spectrogram
label: Spectrogram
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

inputs:
-   domain: stream
    dtype: ${ type.port }

outputs:
-   domain: message
    id: frames

asserts:
- ${ 250e3 <= sample_rate <= 500e6 }
- ${ abs(center_freq) <= 1e12 }
- ${ stale_frames >= 0 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.spectrogram(
            ${sample_rate},
            center_freq=${center_freq},
            type='${type}',
            when_busy='${when_busy}',
            length_tag=${length_tag},
            stale_frames=${stale_frames})
    callbacks:
    - set_sample_rate(${sample_rate})
    - set_center_freq(${center_freq})

documentation: |-
    The first stage of Spectrum Sense. Splits the stream into frames of up to 40 ms, and measures power and periodicity in pixels of 120 kHz by 1/15 ms.

    The documentation of Spectrum Sense describes the parameters.

    Tags: rx_rate (S/s), rx_freq (Hz), rx_time and the length tag each start a new frame. rx_bandwidth (Hz) sets the usable bandwidth. Segments under 2 ms are skipped. A tag that changes the rate or frequency discards Stale Frames, unless it starts a burst or a recording's capture. Use 5 for the PlutoSDR Source, 7 for a Soapy or UHD source.

    Output "frames" connects to the Segmenter. Frames come from a small pool, so a block that stores them, such as Message Debug's store port, blocks the stream.

file_format: 1
