id: specsense_emitter_classifier
label: Emitter Classifier
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: model
    label: Model (ONNX)
    dtype: file_open
    default: ''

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
    make: specsense.emitter_classifier(${model})
    callbacks:
    - set_model(${model})

documentation: |-
    Classifies the emitters of Unknown bands by the shape and periodicity of their bursts over the last 200 ms. It sets each band's emitter and emitter_confidence, and adds a band for a classified burst that has none. An emitter outside the model's classes stays unclassified.

    Model: empty for the shipped model, which classifies 2.4 GHz drone controllers, needs at least 4 MS/s, and was trained only on synthetic links. "specsense-train emitters learn" trains a model on your own devices.

    Input "analysis" comes from a Band Extractor, a Cell Identifier or Spectrum Sense. Output "analysis" connects to later stages and sinks, and "reports" is a PMT dictionary.

file_format: 1
