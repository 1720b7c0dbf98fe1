"""The selection experiment, on tiny data."""

import re
import shutil

from commands import shell
from divergence_text import parallel_pairs, write_pairs


def test_the_recipe_trains_on_all_a_random_half_and_a_half_with_few_corrupted_pairs(tmp_path):
    corpus = tmp_path / "a corpus"
    for path in write_pairs(corpus, parallel_pairs(600)):
        for split in ("dev", "test"):
            shutil.copy(path, path.with_stem(split))
    settings = {"ARCH": "tiny", "UPDATES": "2", "TEST_LINES": "2", "CONDITIONS": "corrupted"}
    printed = shell("recipes/divergence.sh", corpus, "en-fr", tmp_path / "out", "--workers", "1", **settings)
    assert re.findall(r"^\| corrupted \| ([a-z ]+) \| \d", printed, re.MULTILINE) == [
        "all",
        "random half",
        "least divergent half",
    ]
    kept = {kind: int(share) for kind, share in re.findall(r" ([a-z][a-z ]+) (\d+)%", printed)}
    assert kept["intact"] > 50 > kept["words lost"]
