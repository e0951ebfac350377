import pytest

from tenants.cluster.client import Cluster
from tenants.config import ConfigError

KUBECONFIG = """
current-context: a
contexts: [{name: a, context: {cluster: a}}]
clusters: [{name: a, cluster: {server: "https://cluster.example.test"}}]
"""


@pytest.mark.parametrize("content", [None, b"some text", b"[a, list]", b"\xff\xfe\x00"])
def test_a_folder_or_another_kind_of_file_is_refused_as_a_kubeconfig(tmp_path, content):
    (good := tmp_path / "good").write_text(KUBECONFIG)
    assert Cluster(str(good)).host == "https://cluster.example.test"
    bad = tmp_path / "bad"
    bad.mkdir() if content is None else bad.write_bytes(content)
    with pytest.raises(ConfigError, match=f"cannot use the kubeconfig {bad}"):
        Cluster(str(bad))
