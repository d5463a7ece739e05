id: specsense_display_sink
label: QT GUI Spectrum Sense Sink
category: '[Spectrum Sense]'
flags: [python, need_qt_gui]

parameters:
-   id: title
    label: Title
    dtype: string
    default: ''
    hide: ${ 'none' if title else 'part' }
-   id: update_time
    label: Update Period (s)
    dtype: real
    default: '0.05'
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: message
    id: analysis

asserts:
- ${ 0 < update_time <= 3600 }

templates:
    imports: from gnuradio import specsense
    make: |-
        <% win = 'self._%s_win' % id %>\
        specsense.display_sink(${title}, ${update_time})
        ${win} = self.${id}.qwidget()
        ${gui_hint() % win}
    callbacks:
    - set_title(${title})
    - set_update_time(${update_time})

documentation: |-
    Shows the spectrogram colored by class, the edges of each band, and a table. The frequency axis follows retunes. The mouse wheel zooms in frequency, and dragging pans.

    It draws the latest frame once per update period, or less often if drawing is slow, and applies no backpressure to the flowgraph.

    Input "analysis" comes from Spectrum Sense.

    GUI Hint: the widget's position, as [tab_id@tab_index]: [row, col, row_span, col_span]. Both parts are optional.

file_format: 1
