import pytest
from gnuradio.specsense.radio.soapy_address import resolve_address
from gnuradio.specsense.radio.stand_in import StandIn


@pytest.mark.parametrize("template", ["driver=plutosdr,uri=ip:{}", "hostname = {}, driver = plutosdr"])
def test_resolve_address_converts_plutosdr_device_string_to_uri(template):
    with StandIn([]) as server:
        assert resolve_address("soapy:" + template.format(server.uri.removeprefix("ip:"))) == server.uri


def test_resolve_address_keeps_other_device_string():
    assert resolve_address("soapy:driver=specsense_test") == "soapy:driver=specsense_test"
