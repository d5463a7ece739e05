id: specsense_cell_identifier
label: Cell Identifier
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
    make: specsense.cell_identifier()

documentation: |-
    Decodes the PSS and SSS in each band, and adds its LTE and NR cells to the report in order of descending power. A band whose synchronization signals contradict its label is relabeled.

    Input "analysis" comes from a Band Extractor. Output "analysis" connects to later stages and sinks, and "reports" is a PMT dictionary.

    A band is searched when it is first detected, and periodically afterwards. Decoded cells are checked in every frame, so a cell change is detected in the frame in which it happens. If the center frequency is known, cells also get their raster frequency, their GSCN and the receiver's frequency error in ppm.

file_format: 1
