import json

import pytest

from portal.cli.sandbox.home import free_port
from tenants.manifests.reader import read_documents, to_yaml
from tenants.manifests.tenant import manifest
from tests.support.capsule import capsule_tenant
from tests.support.commands import command_in
from tests.support.gateway import output
from tests.support.objects import quota, unique, user


@pytest.fixture
def allotment(sandbox, tmp_path):
    return command_in(tmp_path, ALLOTMENT_URL=sandbox["portal"], ALLOTMENT_TOKEN=sandbox["token"])


def errors(done):
    assert (done.returncode, done.stdout) == (1, "")
    return [line.removeprefix("allotment: ") for line in done.stderr.splitlines()]


def test_files_folders_and_standard_input_are_applied_together(allotment, platform, tmp_path):
    names = sorted(unique("t") for _ in range(3))
    (tmp_path / "windows.yaml").write_text(to_yaml(manifest(names[0], {})), "utf-16", newline="\r\n")
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "tenant.json").write_text(json.dumps(manifest(names[1], {})))
    (tmp_path / "more" / "README.md").write_text("not a manifest")
    piped = f"{to_yaml(manifest(names[2], {}))}---\n{{apiVersion: v1, kind: Pod}}"
    done = allotment("apply", "-f", "windows.yaml", "-f", "more", "-f", "-", stdin=piped)
    assert output(done).splitlines() == [f"tenant/{name} created" for name in names]
    assert "Warning: skipped document 2 of standard input: its kind is Pod" in done.stderr
    assert [platform.api("GET", f"tenants/{name}/").status_code for name in names] == [200] * 3


def test_a_dry_run_shows_the_diff_and_changes_nothing(allotment, platform):
    team = platform.team({"owners": [user("zoë")], **quota({"pods": "10"})})
    before = team.status()["revision"]
    wanted = to_yaml(manifest(team.name, team.spec | quota({"pods": 20})))
    lines = output(allotment("apply", "--dry-run", "-f", "-", stdin=wanted)).splitlines()
    assert lines[0] == f"tenant/{team.name} changed (dry run)"
    assert lines[-2:] == ["-      pods: '10'", "+      pods: '20'"]
    assert team.status()["revision"] == before


def test_export_then_apply_changes_nothing(allotment):
    name = unique("t")
    documents = [
        manifest(name, {"scoringStrategy": {"type": "MostAllocated"}}, "SchedulingProfile"),
        manifest(name, {"members": ["zoë"]}, "Team"),
        manifest(name, {"ceiling": {"pods": "20"}, "tenant": quota({"requests.cpu": "0.5"})}, "Plan"),
        manifest(name, {"plan": name, "owners": [{"kind": "Team", "name": name}], "limitRanges": None}),
    ]
    output(allotment("apply", "-f", "-", stdin=to_yaml(documents[::-1])))
    exported = output(allotment("export"))
    assert [
        each for each in read_documents(exported.encode()) if each["metadata"]["name"] == name
    ] == documents
    # A dry run, since other tests' tenants may be on their way out.
    again = output(allotment("apply", "--dry-run", "-f", "-", stdin=exported))
    assert {
        f"{kind}/{name} unchanged (dry run)" for kind in ("schedulingprofile", "team", "plan", "tenant")
    } <= set(again.splitlines())
    assert " changed (dry run)" not in again
    written_out = manifest(name, {"owners": [user("zoë")], **quota({"requests.cpu": "0.5"})})
    some = output(allotment("export", "--effective", f"schedulingprofile/{name}", f"plan/{name}", name))
    assert read_documents(some.encode()) == [documents[0], documents[2], written_out]


def test_a_lossy_import_from_capsule_needs_its_flag(allotment):
    name = unique("t")
    text = to_yaml(capsule_tenant(name, {"deviceClasses": {}}))
    (line,) = errors(allotment("apply", "-f", "-", stdin=text))
    assert (line.startswith("spec.deviceClasses: "), "--allow-lossy" in line) == (True, True)
    done = allotment("apply", "--allow-lossy", "-f", "-", stdin=text)
    assert (output(done), "spec.deviceClasses: left out" in done.stderr) == (f"tenant/{name} created\n", True)


def test_a_mistake_names_its_file_and_stops_all_the_files(allotment, platform, tmp_path):
    name = unique("t")
    (tmp_path / "good.yaml").write_text(to_yaml(manifest(name, {})))
    (tmp_path / "typo.yaml").write_text(to_yaml([manifest("a", {}), manifest("b", {"onwers": []})]))
    (tmp_path / "tab.yaml").write_text("a:\n\tb: 1")
    assert errors(allotment("apply", "-f", "good.yaml", "-f", "typo.yaml")) == [
        "spec.onwers: Unknown field; did you mean owners? (document 2 of typo.yaml)"
    ]
    assert errors(allotment("apply", "-f", "good.yaml", "-f", "tab.yaml", "-f", "gone.yaml")) == [
        "tab.yaml: line 2, column 1: YAML does not allow a tab here; indent with spaces",
        "gone.yaml: No such file or directory",
    ]
    assert platform.api("GET", f"tenants/{name}/").status_code == 404


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--token=wrong", "token"),
        ("--token=", "give an API token with --token or ALLOTMENT_TOKEN"),
        ("--url=portal", "give the portal's https:// address with --url or ALLOTMENT_URL"),
        ("--url=http://127.0.0.1:{closed}", "Connection refused"),
        ("--url={portal}/elsewhere", "and not as Allotment's API does"),
    ],
)
def test_a_wrong_address_or_token_gets_one_plain_line(allotment, sandbox, flags, reason):
    (line,) = errors(allotment("export", flags.format(closed=free_port(), portal=sandbox["portal"])))
    assert reason in line
