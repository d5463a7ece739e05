id: specsense_record_sink
label: SigMF Frame Sink
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: folder
    label: Output Directory
    dtype: string
    default: frames
-   id: limit
    label: Size Limit (MB)
    dtype: real
    default: '1000'

inputs:
-   domain: message
    id: analysis

asserts:
- ${ len(folder) > 0 }
- ${ limit > 0 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.record_sink(${folder}, 1e6 * (${limit}))
    callbacks:
    - set_limit(1e6 * (${limit}))

documentation: |-
    Saves each frame that contains a signal as a SigMF recording with its time, gain and model-labelled annotations, in the format that specsense-train fit reads.

    Size Limit: the total size of the recordings in the directory, including those of earlier runs. At the limit, the block logs a warning and stops saving. It deletes nothing.

    Input "analysis" comes from Spectrum Sense.

file_format: 1
