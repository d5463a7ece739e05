id: specsense_csv_sink
label: CSV Report Sink
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: file
    label: File
    dtype: file_save
    default: spectrum.csv

inputs:
-   domain: message
    id: analysis

asserts:
- ${ len(file) > 0 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.csv_sink(${file})

documentation: |-
    Appends one row to a CSV file for each band of each frame, with the time of writing. An existing file must be a log; one of an older version gets the new columns.

    Input "analysis" comes from Spectrum Sense.

file_format: 1
