"""The peers' virtual environments, installed on first use."""

import subprocess
import sys
from pathlib import Path

REQUIREMENTS = {
    "peers": [
        "numpy",
        "awkward",  # gigatoken's output type
        "fastokens==0.3.5",
        "gigatoken==0.10.0",
        "iree-tokenizer==0.3.0",
        "nanotoken==0.1.0",
        "snaptokens==0.2.6",
        "splintr-rs==0.22.0",
        "tokenizers==0.23.3",
        "tokie==0.1.4",
    ],
    "tokenizers-1": ["numpy", "tokenizers==1.0.0"],
}


def python(folder: Path, name: str | None, requirements: list[str] | None = None) -> str:
    """The interpreter of the named environment; `None` names the running one."""
    if name is None:
        return sys.executable
    requirements = requirements or REQUIREMENTS[name]
    home = folder.absolute() / name
    interpreter = str(home / "bin" / "python")
    receipt = home / "installed.txt"
    wanted = "\n".join(requirements)
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {', '.join(requirements)} into {home}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        install = [interpreter, "-m", "pip", "install", "--quiet", *requirements]
        subprocess.run(install, check=True, stdout=sys.stderr)
        receipt.write_text(wanted)
    return interpreter
