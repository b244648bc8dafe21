import os
import signal

import distributed

import lookabout


def test_a_cluster_builds_the_same_index_though_a_worker_is_killed(town, shops, tmp_path):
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
            shops,
            tmp_path / "index",
            "learned",
            scheduler=cluster.scheduler_address,
            progress=kill_one,
        )
        assert len(workers) == 1
        assert any(client.run(lambda: "onnxruntime" in __import__("sys").modules).values())
    local = lookabout.build(shops, tmp_path / "local", "learned")
    assert index.info().fingerprint == local.info().fingerprint
    photo = town[0].photograph(town[0].shops_heading)
    assert index.session().look(photo) == local.session().look(photo)
