id: specsense_zmq_sink
label: ZMQ JSON Report Sink
category: '[Spectrum Sense]'
flags: [python]

parameters:
-   id: endpoint
    label: Endpoint
    dtype: string
    default: tcp://127.0.0.1:5555
-   id: sensor
    label: Sensor Name
    dtype: string
    default: ''
-   id: connect
    label: Mode
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: [Bind, Connect]

inputs:
-   domain: message
    id: analysis

asserts:
- ${ endpoint.startswith(('tcp://', 'ipc://')) }

templates:
    imports: from gnuradio import specsense
    make: |-
        specsense.zmq_sink(${endpoint}, ${sensor}, ${connect})

documentation: |-
    Publishes each report as one JSON message for ZeroMQ SUB sockets, with the additional fields "sensor", "version" and "utc". A recording waits for a slow subscriber, for up to 60 s at a time. A stream that runs in real time does not wait: the reports that it drops are counted in the log.

    Endpoint: the only address that is opened. There is no authentication or encryption.
    Sensor Name: empty for the hostname.
    Mode: bind to the endpoint, or connect to a collector that has bound to it for many sensors.

    Input "analysis" comes from Spectrum Sense. To send reports to another flowgraph, connect "reports" to GNU Radio's ZMQ PUB Message Sink instead.

file_format: 1
