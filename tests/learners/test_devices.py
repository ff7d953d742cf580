from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from affordlab import AffordlabError, LearnerConfig, train
from affordlab.learners import devices
from affordlab.learners.dynamics.layers import SequenceNetwork
from affordlab.learners.imagination.compact import CompactTasMON
from affordlab.learners.imagination.tasmon import TasMON


@pytest.mark.parametrize("build", [CompactTasMON, TasMON, lambda: SequenceNetwork(5, 3)])
def test_seeded_weights_are_torchs_own_and_leave_its_generator_alone(build):
    torch.manual_seed(3)
    plain = build().state_dict()
    before = torch.get_rng_state()
    with devices.seeded_weights(3):
        seeded = build().state_dict()
    assert torch.equal(before, torch.get_rng_state())
    assert all(torch.equal(plain[name], seeded[name]) for name in plain)


def test_threads_train_the_weights_of_their_seed(dataset, model_folder, tmp_path):
    count = torch.get_num_threads()
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(train, dataset, tmp_path / name, LearnerConfig(epochs=4), workers=1) for name in "ab"]
        while not all(job.done() for job in jobs):
            torch.rand(100_000)  # the program's own use of torch
    for name, job in zip("ab", jobs, strict=True):
        job.result()
        assert (tmp_path / name / "model.safetensors").read_bytes() == (model_folder / "model.safetensors").read_bytes()
    assert torch.get_num_threads() == count


@pytest.fixture
def card_without_kernels(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nand so on")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(devices, "_gpu_fault", devices._gpu_fault.__wrapped__)


def test_auto_passes_over_a_card_that_cannot_run(card_without_kernels):
    assert devices.choose_device("auto").type == "cpu"
    with pytest.raises(AffordlabError, match="no kernel image"):
        devices.choose_device("cuda")


def test_a_gpu_gets_one_process_and_a_cluster_judges_its_own(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.workers_on("cuda", None, "tcp://127.0.0.1:8786") is None
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_gpu_fault", lambda: None)
    assert devices.workers_on("cuda", None) == 1
    assert devices.workers_on("cuda", 3) == 3
    assert devices.workers_on("auto", None) is None
