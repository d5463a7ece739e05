"""A data set of a few frames, a short training run and exported models, shared by the command tests."""

import pickle

import pytest
from specsense_train import networks
from specsense_train.__main__ import main


@pytest.fixture(scope="session")
def run_trainer():
    def run_command(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status

    return run_command


@pytest.fixture(scope="session")
def synth_options():
    return ("--split", "validation", "--split", "train", "--split", "test", "--frames", 1)


@pytest.fixture(scope="session")
def dataset_directory(run_trainer, synth_options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dataset")
    run_trainer("synth", "--out", directory, *synth_options)
    return directory


@pytest.fixture(scope="session")
def run_directory(run_trainer, dataset_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    run_trainer("fit", dataset_directory, "--out", directory, "--epochs", 6)
    return directory


@pytest.fixture(scope="session", params=["default", "custom", "mobilenetv2", "resnet18"])
def exported_run(request, run_trainer, dataset_directory, run_directory, tmp_path_factory):
    """The run directory and the exported ONNX file of each network."""
    directory = tmp_path_factory.mktemp(request.param)
    if request.param != "default":
        run_directory = directory
        options = ("--network", request.param, "--recipe", "brief", "--epochs", 0.01)
        create_untrained_network = networks.create_network
        with pytest.MonkeyPatch.context() as patch:  # avoid downloading the pretrained encoder
            patch.setattr(
                networks, "create_network", lambda name, pretrained=False: create_untrained_network(name)
            )
            run_trainer("fit", dataset_directory, "--out", run_directory, *options)
    run_trainer("export", run_directory, "--out", directory / "model.onnx")
    return run_directory, directory / "model.onnx"


@pytest.fixture
def pickle_payload(tmp_path):
    """An object that creates the file `marker_path` when it is unpickled."""

    class Payload:
        marker_path = tmp_path / "unpickled"

        def __reduce__(self):
            return self.marker_path.touch, ()

    payload = Payload()
    pickle.loads(pickle.dumps(payload))
    payload.marker_path.unlink()  # raises if the payload has no effect
    return payload
