id: specsense_signal_tracker
label: Signal Tracker
category: '[Spectrum Sense]'
flags: [python]

inputs:
-   domain: message
    id: analysis

outputs:
-   domain: message
    id: analysis
    optional: true
-   domain: message
    id: reports
    optional: true

templates:
    imports: from gnuradio import specsense
    make: specsense.signal_tracker()

documentation: |-
    The last stage of Spectrum Sense. Associates bands across frames and sweep steps, and sets each band's "id" to that of its track. It also sets "carrier_id", and removes a sweep's aliases, IQ images and spurs. A track expires after 30 s of observation time without a detection.

    Input "analysis" comes from the last Band Extractor, Cell Identifier or Emitter Classifier. Output "analysis" connects to this category's sinks, and "reports" is a PMT dictionary.

    A sink applies the same tracker to input that has not passed one, so this block is needed only for ids in "reports", or to track once for several sinks.

file_format: 1
