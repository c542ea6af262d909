"""Runs the scripts of action.yml and of ci/gitlab.yml as their CI services would.

Steps that use another action, such as the cache and the upload, are passed over.
"""

import re
import subprocess
from pathlib import Path
from string import Template
from typing import Any

import yaml

Variables = dict[str, str]


def run(words: list[str], folder: Path, variables: Variables, exits: int = 0) -> str:
    """Gives all that the command prints. It must end with `exits`."""
    finished = subprocess.run(
        words, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1800
    )
    assert finished.returncode == exits, f"{words} exited {finished.returncode}, not {exits}:\n{finished.stdout}"
    return finished.stdout


def github_action(
    action: Path, work: Path, temporary: Path, variables: Variables, inputs: Variables, exits: int
) -> str:
    """Gives the summary. The last script must end with `exits`, and the others with 0."""
    definition: dict[str, Any] = yaml.safe_load((action / "action.yml").read_text())
    context = {f"inputs.{name}": str(spec.get("default", "")) for name, spec in definition["inputs"].items()}
    context |= {f"inputs.{name}": value for name, value in inputs.items()}
    files = {name: temporary / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.write_text("")
    variables = variables | {name: str(file) for name, file in files.items()}
    variables |= {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": str(action), "RUNNER_TEMP": str(temporary)}
    variables |= {"RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}

    def filled(text: str) -> str:
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context.get(found[1], ""), text)

    scripts = [step for step in definition["runs"]["steps"] if "run" in step]
    for step in scripts:
        assert "${{" not in step["run"], "an expression in a script would let an input become code"
        own = {name: filled(value) for name, value in step.get("env", {}).items()}
        path = ":".join([*files["GITHUB_PATH"].read_text().splitlines(), variables["PATH"]])
        folder = work / filled(step.get("working-directory", "."))
        shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
        run(shell, folder, variables | own | {"PATH": path}, exits if step is scripts[-1] else 0)
        for line in files["GITHUB_OUTPUT"].read_text().splitlines():
            name, value = line.split("=", 1)
            context.setdefault(f"steps.{step.get('id')}.outputs.{name}", value)
    return files["GITHUB_STEP_SUMMARY"].read_text()


def gitlab_job(template: Path, work: Path, variables: Variables, exits: int) -> str:
    """Gives the summary."""
    job: dict[str, Any] = yaml.safe_load(template.read_text())["routeproof"]
    variables = variables | {"CI_PROJECT_DIR": str(work)}
    variables |= {name: Template(value).substitute(variables) for name, value in job["variables"].items()}
    run(["bash", "-eo", "pipefail", "-c", "\n".join(job["script"])], work, variables, exits)
    assert (work / job["artifacts"]["reports"]["junit"]).exists()
    return (work / "artifacts/summary.md").read_text()
