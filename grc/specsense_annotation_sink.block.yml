id: specsense_annotation_sink
label: SigMF Annotation Sink
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: file
    label: Recording
    dtype: file_open
    default: ''
-   id: format
    label: Sample Type
    dtype: string
    default: ''
    category: Overrides
    hide: ${ 'none' if format else 'part' }
-   id: sample_rate
    label: Sample Rate (S/s)
    dtype: real
    default: '0'
    category: Overrides
    hide: ${ 'none' if sample_rate else 'part' }
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
    category: Overrides
    hide: ${ 'none' if center_freq else 'part' }

inputs:
-   domain: message
    id: analysis

asserts:
- ${ len(file) > 0 }
- ${ sample_rate == 0 or 250e3 <= sample_rate <= 500e6 }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.annotation_sink(
            ${file},
            format=${format} or None,
            sample_rate=${sample_rate} or None,
            center_freq=${center_freq} or None)

documentation: |-
    When the flowgraph stops, writes one annotation for each carrier or burst to a recording's SigMF metadata. It replaces only the unedited annotations of an earlier run, within the samples that it analyzed. A raw file gets a new metadata file. The samples are not modified.

    Recording and Overrides: the same values as in the Recording Source, which must connect directly to Spectrum Sense.

    Input "analysis" comes from Spectrum Sense.

file_format: 1
