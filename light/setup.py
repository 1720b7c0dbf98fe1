"""fairseq-docctx-light: the same files as fairseq-docctx, with only the libraries that translating and serving need."""

import shutil
from pathlib import Path
from runpy import run_path

from setuptools import setup
from setuptools.command.sdist import sdist

REPOSITORY, IN_SDIST = Path(".."), Path("source")


class SdistWithSource(sdist):
    """An archive cannot hold paths above its own folder, so those files move into a subfolder."""

    def make_release_tree(self, base_dir, files):
        outside = {path for path in map(Path, files) if path.is_relative_to(REPOSITORY)}
        super().make_release_tree(base_dir, [name for name in files if Path(name) not in outside])
        for path in (*outside, REPOSITORY / "setup.py", REPOSITORY / "README.md"):
            copy = base_dir / IN_SDIST / path.relative_to(REPOSITORY)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


root = IN_SDIST if IN_SDIST.is_dir() else REPOSITORY
full = run_path(str(root / "setup.py"))
setup(
    name="fairseq-docctx-light",
    description="Translates and serves with the models of fairseq-docctx, without torch, fairseq or Stanza",
    install_requires=full["TRANSLATING"],
    extras_require=full["EXTRAS"] | {"full": full["TRAINING"]},
    cmdclass={"sdist": SdistWithSource},
    **full["shared_settings"](root),
)
