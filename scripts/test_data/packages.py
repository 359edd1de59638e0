"""Downloads and unpacks packages with each registry's own client. Nothing is installed."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path


class Packages:
    """Each method returns the folder that holds a package's files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._folder.mkdir(parents=True, exist_ok=True)

    def wheel(self, requirement: str) -> Path:
        def fetch(work: Path, target: Path) -> None:
            _pip_download(work, "--only-binary=:all:", requirement)
            shutil.unpack_archive(next(work.glob("*.whl")), target, "zip")

        return self._unpacked(requirement, fetch)

    def source_archive(self, requirement: str, folder: str) -> Path:
        """One folder of a source distribution from PyPI."""

        def fetch(work: Path, target: Path) -> None:
            _pip_download(work, f"--no-binary={requirement.partition('==')[0]}", requirement)
            with tarfile.open(next(work.glob("*.tar.gz"))) as archive:
                members = (member for member in archive if f"/{folder}/" in member.name)
                archive.extractall(work, members, filter="data")
            next(work.glob(f"*/{folder}")).rename(target)

        return self._unpacked(requirement, fetch)

    def debian(self, name: str) -> Path:
        """Debian keeps only the latest revision of a package, so none is pinned."""

        def fetch(work: Path, target: Path) -> None:
            _run(work, "apt-get", "download", "-qq", name)
            _run(work, "dpkg-deb", "--extract", str(next(work.glob("*.deb"))), str(target))

        return self._unpacked(name, fetch)

    def conda_forge(self, requirement: str) -> Path:
        def fetch(work: Path, target: Path) -> None:
            options = ["--yes", "--quiet", "--no-deps", "--channel=conda-forge"]
            _run(work, "micromamba", "create", *options, f"--prefix={target}", requirement)

        return self._unpacked(requirement, fetch)

    def _unpacked(self, name: str, fetch: Callable[[Path, Path], None]) -> Path:
        """The folder gets its name only once it is complete."""
        folder = self._folder / name
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=self._folder) as work:
                target = Path(work, "unpacked")
                fetch(Path(work), target)
                target.rename(folder)
        return folder


def _pip_download(work: Path, *arguments: str) -> None:
    _run(work, sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", *arguments)


def _run(work: Path, *command: str) -> None:
    subprocess.run(command, cwd=work, check=True)
