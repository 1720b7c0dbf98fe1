import json
import os
import signal
import subprocess
import time

from commands import ROOT, run, shell, shell_environment, write_files


def test_a_killed_ablation_resumes_and_reports_what_the_annotation_buys(toy_corpus, tmp_path):
    english, german = (
        (toy_corpus / f"test.{code}").read_text().strip().split("\n\n") for code in ("en", "de")
    )
    sources, targets = ([document.split("\n") for document in side] for side in (english, german))
    other = {"Er": "Sie", "Sie": "Es", "Es": "Er"}
    pairs = write_files(
        tmp_path / "pairs",
        S_c1_context_src="".join(f"{first}\n" * 2 for first, _ in sources),
        S_current_src="".join(f"{second}\n" * 2 for _, second in sources),
        S_current_trg="".join(f"{t}\n{other[t.split()[0]]} {t.partition(' ')[2]}\n" for _, t in targets),
    )
    markup = "<script>alert(1)</script> & more words"
    test = write_files(
        tmp_path / "test <b>",
        test_en="\n\n".join(f"{document} {markup}" for document in english[:30]),
        test_de="\n\n".join(f"{document} {markup}" for document in german[:30]),
    )
    out = tmp_path / "a study"
    command = ["recipes/ablate.sh", toy_corpus, "en-de", out, "baseline gender", "1", "--workers", "1"]
    settings = {
        "ARCH": "tiny",
        "VOCAB_SIZE": "500",
        "UPDATES": "240",
        "BATCH": "32",
        "TRAIN_OPTIONS": "--valid-lines 9",
    }
    settings |= {"CONTRASTIVE": str(pairs), "TEST": str(test), "REPORT_OPTIONS": "--workers 1"}

    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, cwd=ROOT, env=shell_environment(**settings), start_new_session=True, **silent
    ) as first:
        while (
            not (out / "systems/baseline/seed1/checkpoints/checkpoint_1_60.pt").exists()
            and first.poll() is None
        ):
            time.sleep(0.02)
        os.killpg(first.pid, signal.SIGKILL)
    printed = shell(*command, **settings)
    assert (out / "systems/baseline/seed1/train.log").read_text().count('"valid_num_updates": "30"') == 1
    assert printed == (out / "report.md").read_text()

    arguments = ["--systems", "baseline", "gender", "--seeds", 1, "--pairs", "en-de", "--test", test]
    figures = json.loads(
        run("docctx-evaluate", "report", out, *arguments, "--contrastive", pairs, "--json").out
    )
    baseline, gender = figures["contrastive"]["systems"].values()
    assert baseline["score"] < 65 and gender["score"] > 95 and gender["p"] < 0.01
    assert figures["contrastive"]["generated_strict"]["gender"]["score"] > 90 and "| Generated |" in printed
    assert f"| gender | {gender['score']:.1f} ±" in printed
    assert figures["reliance"]["gender"]["coref"]["interval"][1] < 0
    assert [updates for updates, _ in figures["curves"]["baseline"][0]["loss"]][-1] == 240
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>" not in page and "<polyline" in page

    refused = shell(*command, fails=True, **{**settings, "BATCH": "16"})
    assert "was trained on other data or with other options" in refused
