id: specsense_survey_sink
label: Sweep List
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: path
    label: JSON File
    dtype: file_save
    default: ''
-   id: usable
    label: Usable Bandwidth / Sample Rate
    dtype: real
    default: '56 / 61.44'
    hide: part

inputs:
-   domain: message
    id: analysis

asserts:
- ${ 0 < usable <= 1 }

templates:
    imports: from gnuradio import specsense
    make: specsense.survey_sink(${path}, ${usable})

documentation: |-
    Prints the table of tracks after each sweep pass and when the flowgraph stops. A carrier that spans several sweep steps is listed once, with both edges.

    JSON File: if not empty, the list is also saved there. The name must end in .json.
    Usable Bandwidth / Sample Rate: bands outside this fraction of the sample rate are in the radio's filter roll-off, and are removed. 1 lists the same tracks as the other sinks.

    Input "analysis" comes from Spectrum Sense.

file_format: 1
