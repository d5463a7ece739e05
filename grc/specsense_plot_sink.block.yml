id: specsense_plot_sink
label: Plot File Sink
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: file
    label: File
    dtype: file_save
    default: spectrum.png
-   id: title
    label: Title
    dtype: string
    default: ''
    hide: ${ 'none' if title else 'part' }

inputs:
-   domain: message
    id: analysis

asserts:
- ${ file.lower().endswith(('.png', '.jpg', '.jpeg', '.pdf', '.svg')) }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.plot_sink(${file}, ${title})

documentation: |-
    When the flowgraph stops, plots the complete run as PNG, JPEG, PDF or SVG: the spectrogram, the classes, the edges of each track and a table. Several tunings, as in a sweep, are stitched along the frequency axis.

    Input "analysis" comes from Spectrum Sense.

file_format: 1
