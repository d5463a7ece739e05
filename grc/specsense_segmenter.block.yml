id: specsense_segmenter
label: Segmenter
category: '[Spectrum Sense]'
flags: [python]

parameters:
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
-   id: threads
    label: Threads
    dtype: int
    default: '1'
    hide: part

inputs:
-   domain: message
    id: frames

outputs:
-   domain: message
    id: scores

asserts:
- ${ threads >= 1 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.segmenter(${model}, ${provider}, ${threads})
    callbacks:
    - set_model(${model})

documentation: |-
    The second stage of Spectrum Sense. A neural network computes each pixel's probability of Noise, NR, LTE and Unknown. The Band Extractor takes carriers from these scores, and Unknown signals from an energy detector.

    Model: a file from specsense-train export, or empty for the shipped model.
    Execution Provider: any that the installed onnxruntime supports, such as CUDAExecutionProvider.

    Input "frames" comes from the Spectrogram. Output "scores" connects to the Band Extractor.

file_format: 1
