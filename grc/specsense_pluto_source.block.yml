id: specsense_pluto_source
label: Pluto Frame Source
category: '[Spectrum Sense]'
flags: [python, throttle]

parameters:
-   id: uri
    label: URI
    dtype: string
    default: 'ip:192.168.2.1'
-   id: type
    label: Output Type
    dtype: enum
    options: [cf32, ci16]
    option_labels: [Complex Float32, Complex Int16]
    option_attributes:
        port: [complex, sc16]
    hide: part
-   id: mode
    label: Tuning
    dtype: enum
    options: [fixed, sweep]
    option_labels: [Fixed Frequency, Sweep]
    hide: part
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: '2.35e9'
    hide: ${ 'none' if mode == 'fixed' else 'all' }
-   id: low
    label: Start Frequency (Hz)
    dtype: real
    default: '1.8e9'
    hide: ${ 'none' if mode == 'sweep' else 'all' }
-   id: high
    label: Stop Frequency (Hz)
    dtype: real
    default: '2.7e9'
    hide: ${ 'none' if mode == 'sweep' else 'all' }
-   id: dwell
    label: Frames per Step
    dtype: int
    default: '2'
    hide: ${ 'part' if mode == 'sweep' else 'all' }
-   id: passes
    label: Passes (0 = unlimited)
    dtype: int
    default: '0'
    hide: ${ 'part' if mode == 'sweep' else 'all' }
-   id: sample_rate
    label: Sample Rate
    dtype: real
    default: '61.44e6'
-   id: gain_mode
    label: Gain
    dtype: enum
    options: [stepped, fixed]
    option_labels: [Automatic (Between Frames), Fixed]
-   id: gain
    label: Gain (dB)
    dtype: real
    default: '50'
    hide: ${ 'none' if gain_mode == 'fixed' else 'all' }
-   id: usable_bandwidth
    label: Usable Bandwidth (Hz)
    dtype: real
    default: '0'
    hide: part
-   id: reconnect_s
    label: Reconnect Timeout (s)
    dtype: real
    default: '30'
    hide: part

inputs:
-   domain: message
    id: command
    optional: true

outputs:
-   domain: stream
    dtype: ${ type.port }

asserts:
- ${ 0.521e6 <= sample_rate <= 61.44e6 }
- ${ mode == 'fixed' or 0 <= low < high }
- ${ usable_bandwidth == 0 or usable_bandwidth >= 1e3 }
- ${ dwell >= 1 and passes >= 0 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.pluto_source(
            ${uri},
        % if mode == 'sweep':
            sweep=(${low}, ${high}),
            dwell=${dwell},
            passes=${passes},
        % else:
            center_freq=${center_freq},
        % endif
            sample_rate=${sample_rate},
            gain=${ gain if gain_mode == 'fixed' else None },
            type='${type}',
            reconnect_s=${reconnect_s},
            usable_bandwidth=${usable_bandwidth},
        )
    callbacks:
    - set_center_freq(${ center_freq if mode == 'fixed' else None })
    - set_sample_rate(${sample_rate})
    - set_gain(${ gain if gain_mode == 'fixed' else None })

documentation: |-
    Receives 40 ms bursts from an ADALM-Pluto, one per IIO buffer. Each burst is tagged with rx_freq, rx_rate
    and rx_gain as read back from the device, rx_time from the host's clock, packet_len, and rx_bandwidth.
    rx_bandwidth is the usable bandwidth in Hz; Spectrum Sense does not report the alias region outside it.
    A nonzero Usable Bandwidth narrows it, and the steps of a sweep with it.

    The block sets the RF bandwidth, powers down the TX LO, reconnects after a link failure, and restores the
    device's settings when it stops. In AD9363 mode, the limits are 20 MHz and 23.04 MS/s.
    In 2r2t mode, the default Sample Rate becomes 30.72 MS/s.

    Port "command" accepts a dictionary or a pair with freq, rate or gain (a number, or the symbol auto).
    A value out of range is rejected with a message, and the stream continues.

    To test without a radio, use the URI printed by:
    python -m gnuradio.specsense.radio.stand_in

file_format: 1
