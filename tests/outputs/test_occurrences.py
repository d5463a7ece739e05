from gnuradio.specsense.outputs.occurrences import Occurrence, TrackResolver
from gnuradio.specsense.report import Band, Track


def test_resolver_omits_occurrences_of_spurious_tracks():
    bands = [Band("LTE", 1e6 * id, 1e6 * id + 5e5, 1.0, -30.0, 20.0, 1.0, 0.0, 0.04, id=id) for id in (1, 2)]
    resolver = TrackResolver()
    resolver.add_tracks(Track(band.id, band, 0.0, 0.04, is_spurious=band.id == 1) for band in bands)
    resolved = resolver.resolve_occurrences(Occurrence(band, 0, 100) for band in bands)
    assert [occurrence.band.id for occurrence in resolved] == [2]
