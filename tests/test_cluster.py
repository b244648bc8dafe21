import os
import signal

import distributed
import pytest

import lookabout


@pytest.mark.parametrize("engine", ["learned"], indirect=True)
def test_a_cluster_builds_the_same_index_though_a_worker_is_killed(
    town, town_folder, town_index, tmp_path
):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        workers = list(client.run(os.getpid).values())

        def kill_one(stage, done, total):
            if (stage, done) == ("Describing", 2):
                os.kill(workers.pop(), signal.SIGKILL)

        index = lookabout.build(
            town_folder / "references.csv",
            tmp_path / "index",
            "learned",
            scheduler=cluster.scheduler_address,
            progress=kill_one,
        )
        assert len(workers) == 1
        assert any(client.run(lambda: "onnxruntime" in __import__("sys").modules).values())
    assert index.info().fingerprint == town_index.info().fingerprint
    photo = town[0].photograph(town[0].shops_heading)
    assert index.session().look(photo) == town_index.session().look(photo)
