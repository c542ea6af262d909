"""Uses a release archive on a machine that has no Rust and no conda: `main.py ARCHIVE SCRATCH_FOLDER`."""

import os
import shutil
import sys
import tarfile
from pathlib import Path

from runners import Variables, github_action, gitlab_job, run

CHECKOUT = Path(__file__).resolve().parents[2]
ARCHIVE = Path(sys.argv[1])
SCRATCH = Path(sys.argv[2]).resolve()

# What a machine needs to reach conda-forge, and nothing else of this one's.
NETWORK_SETTINGS = ("SSL_CERT_", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "ROUTEPROOF_CONDA_MIRROR")
BARE: Variables = {name: value for name, value in os.environ.items() if name.startswith(NETWORK_SETTINGS)}
BARE |= {"HOME": str(SCRATCH / "home"), "PATH": "/usr/bin:/bin"}
RELEASE = ARCHIVE.parent.as_uri()


def git(folder: Path, *words: str) -> str:
    return run(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words], folder, BARE).strip()


def new_user() -> Path:
    """The first check fetches RabbitMQ by itself. Gives the folder of the binary."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(SCRATCH / "unpacked", filter="data")
    [root] = (SCRATCH / "unpacked").iterdir()
    assert (root / "share/man/man1/routeproof.1").stat().st_size > 0
    assert (root / "share/bash-completion/completions/routeproof").stat().st_size > 0
    assert not any(shutil.which(tool, path=BARE["PATH"]) for tool in ("cargo", "conda", "mamba", "micromamba"))
    output = run([str(root / "bin/routeproof"), "check", "examples/routes.toml", "--rabbitmq", "4.1"], root, BARE)
    assert "downloading RabbitMQ" in output, output
    return root / "bin"


def repositories() -> tuple[Path, Path]:
    """A copy of this project with the tag v0, and a team's repository with a contract."""
    project = SCRATCH / "project"
    git(SCRATCH, "clone", "--quiet", str(CHECKOUT), str(project))
    git(project, "tag", "v0")
    team = SCRATCH / "team"
    team.mkdir()
    for name in ("routes.toml", "definitions.json"):
        shutil.copy(CHECKOUT / "examples" / name, team)
    git(team, "init", "--quiet")
    git(team, "add", ".")
    git(team, "commit", "--quiet", "-m", "first")
    return project, team


def change_to(team: Path, example: str) -> None:
    shutil.copy(CHECKOUT / "examples" / example, team / "definitions.json")


def action(project: Path, team: Path) -> None:
    temporary = SCRATCH / "runner"
    temporary.mkdir()
    inputs = {"release": RELEASE, "base": git(team, "rev-parse", "HEAD")}
    change_to(team, "definitions.json")
    summary = github_action(project, team, temporary, BARE, inputs, exits=0)
    assert summary.count("| passed |") == 3, summary

    change_to(team, "renamed-binding.json")
    # A command that connects to nothing records nothing, which is no pass.
    summary = github_action(project, team, temporary, BARE, inputs | {"record": "echo > ran"}, exits=26)
    assert "| `check` | **failed** |" in summary and "| `diff` | **failed** |" in summary, summary
    assert "| `record --check` | passed" not in summary, summary

    code = '"; touch injected; $(touch injected) `touch injected`'
    hostile = {name: code for name in ("contract", "topology", "base", "rabbitmq")}
    github_action(project, team, temporary, BARE, inputs | hostile, exits=2)
    assert not list(SCRATCH.glob("*/injected"))


def gitlab(project: Path, team: Path) -> None:
    variables = BARE | {"ROUTEPROOF_REPOSITORY": project.as_uri(), "ROUTEPROOF_VERSION": "v0"}
    variables |= {"ROUTEPROOF_RELEASE": RELEASE, "CI_MERGE_REQUEST_DIFF_BASE_SHA": git(team, "rev-parse", "HEAD")}
    (team / ".routeproof").mkdir()
    (team / ".routeproof/brokers").symlink_to(SCRATCH / "home/.cache/routeproof/brokers")
    change_to(team, "definitions.json")
    assert gitlab_job(project / "ci/gitlab.yml", team, variables, exits=0).count("| passed |") == 3
    change_to(team, "renamed-binding.json")
    assert gitlab_job(project / "ci/gitlab.yml", team, variables, exits=26).count("**failed**") == 2


def pre_commit(project: Path, team: Path, binaries: Path) -> None:
    variables = BARE | {"PATH": f"{binaries}:{BARE['PATH']}"}
    command = [sys.executable, "-m", "pre_commit", "try-repo", str(project), "--files", "definitions.json"]
    change_to(team, "definitions.json")
    assert run(command, team, variables).count("Passed") == 2
    change_to(team, "renamed-binding.json")
    assert "billing is missing" in run(command, team, variables, exits=1)


def altered_archive_is_refused(project: Path) -> None:
    altered = SCRATCH / "altered"
    shutil.copytree(ARCHIVE.parent, altered)
    with (altered / ARCHIVE.name).open("ab") as archive:
        archive.write(b"\0")
    variables = BARE | {"ROUTEPROOF_RELEASE": altered.as_uri()}
    assert "checksum" in run([str(project / "ci/install"), "prefix"], SCRATCH, variables, exits=25)
    assert not (SCRATCH / "prefix").exists()


def main() -> None:
    (SCRATCH / "home").mkdir()
    binaries = new_user()
    project, team = repositories()
    altered_archive_is_refused(project)
    pre_commit(project, team, binaries)
    action(project, team)
    gitlab(project, team)
    print("the archive, the hooks, the action's scripts and the GitLab template's script work")


if __name__ == "__main__":
    main()
