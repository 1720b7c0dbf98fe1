"""Builds a French-English contrastive set: is the subject "il" or "elle" a thing ("it") or a person ("he", "she")?

It reads only held-out text, and writes ContraPro's format with context on both sides:
docctx-evaluate contrastive MODEL -s fr -t en FOLDER/contrapro.json
"""

import json
import re
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

from docctx.cli.running import command
from docctx.corpus.text_files import TextFile
from docctx_runtime.evaluation.contrastive_sets import Item, read_items
from docctx_runtime.evaluation.testset import AlignedText

SPLITS = "europarl-enfr/dev", "europarl-enfr/test", "ntrex/test"
CONTEXT_LINES = 3
PERSON = {"il": "he", "elle": "she"}

FRENCH = re.compile(r"\b(?:il|elle)\b", re.IGNORECASE)
ENGLISH = re.compile(r"\b(?:it|he|she)\b", re.IGNORECASE)
OTHER_SOURCES_OF_IT = re.compile(r"\b(?:c['’]|(?:cela|ça|ceci)\b|ce (?:n|s[eo]|fut)|-ce\b)", re.IGNORECASE)
NOT_A_SUBJECT = re.compile(
    r"\b(?:à|de|avec|pour|sans|chez|sur|par|en|contre|vers|selon|après|avant|est) elle\b|\bd['’]elle\b|\belle-même",
    re.IGNORECASE,
)
IMPERSONAL_IL = re.compile(
    r"""\bil\ (?:ne\ |n['’]|(?:me|te|nous|vous|lui|leur|se|en)\ |[mts]['’])*
        (?:(?:a|avait|aurait|va|peut|pourrait|doit|devrait)\ (?:pas\ )?(?:s['’])?)?
        (?:y\b|fau[td]|fall|agi[rst]|sembl|para[iî]|appara[iî]|convien|import|suffi|exist|rest|manqu|arriv|pl[ae][iîu]
            |va(?:ut|udr)|ressort|incomb|appartien|fai(?:t|sait)\ (?:beau|chaud|froid|nuit|jour|noir|bon)
            |(?:est|était|sera|serait|soit|fut|été|être|devient)\ (?:[\w'’-]+,?\ ){1,4}?(?:de\b|d['’]|que\b|qu['’]))
      | \b(?:faut|agit|semble|paraît|existe|reste|a-t|est|serait|plaît)-il\b""",
    re.IGNORECASE | re.VERBOSE,
)
SUBJECT = re.compile(
    r"""(?:^\W*|[,.;:!?"“-]\s*|\b(?:and|but|or|so|if|that|when|because|as|while|until|unless|since|although
        |though|whether|where|what|which|how|why|then|now|before|after|once
        |think|thought|hope|know|said|says|believe)\ )it\b(?=['’]|\ \w)
      | \b(?:is|was|does|did|will|would|can|could|has|should|\w+n['’]t)\ it\b""",
    re.IGNORECASE | re.VERBOSE,
)
IMPERSONAL_IT = re.compile(
    r"\bit(?:['’]s| is| was| (?:will|would|has|must|should) (?:not )?be(?:en)?| seems) "
    r"(?:\w+ ){0,3}(?:that|to|whether)\b",
    re.IGNORECASE,
)


def parallel_lines(data):
    """Each French line, with its English translation and the lines before both."""
    for split in SPLITS:
        sides = [TextFile(language, data / f"{split}.{language}") for language in ("fr", "en")]
        text = AlignedText.read(sides, data / f"{split}.docids")
        french, english, starts, start = text.lines(0), text.lines(1), set(text.starts), 0
        for line in range(len(french)):
            start = line if line in starts else start
            before = slice(max(start, line - CONTEXT_LINES), line)
            yield Item([], french[line], [english[line]]).after(french[before], english[before])
    for item in read_items(data / "contrapro-enfr", "en", "fr"):
        yield Item([], item.translations[0], [item.source]).after(item.target_context, item.context)


def pronouns(french, english):
    """The French subject and its translation, if each line has just one and nothing else can explain either."""
    sources, targets = FRENCH.findall(french), ENGLISH.findall(english)
    if len(sources) != 1 or len(targets) != 1 or NOT_A_SUBJECT.search(french):
        return None
    source, target = sources[0].lower(), targets[0].lower()
    if target != "it":
        return (source, target) if target == PERSON[source] else None
    if OTHER_SOURCES_OF_IT.search(french) or not SUBJECT.search(english):
        return None
    is_impersonal = source == "il" and (IMPERSONAL_IL.search(french) or IMPERSONAL_IT.search(english))
    return None if is_impersonal else (source, target)


def balanced(items):
    """For each of "il" and "elle", as many things as persons, so that the French pronoun does not give the answer."""
    found = defaultdict(dict)
    for item in items:
        if item.target_context and (pair := pronouns(item.source, item.translations[0])):
            found[pair].setdefault(item.source, item)
    for source, person in PERSON.items():
        count = min(len(found[source, "it"]), len(found[source, person]))
        for right, wrong in (("it", person), (person, "it")):
            every = list(found[source, right].values())
            yield from ((every[number * len(every) // count], right, wrong) for number in range(count))


def entry(item, right, wrong):
    reference = item.translations[0]
    contrastive = ENGLISH.sub(lambda found: wrong.capitalize() if found[0][0].isupper() else wrong, reference)
    return {
        "src segment": item.source,
        "ref segment": reference,
        "ref pronoun": right,
        "errors": [{"contrastive": contrastive}],
    }


@command
def main(argv=None):
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="has europarl-enfr, ntrex and contrapro-enfr")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    args = parser.parse_args(argv)
    chosen = list(balanced(parallel_lines(args.data)))
    files = {"contrapro.json": [json.dumps([entry(*each) for each in chosen], ensure_ascii=False, indent=1)]}
    for language, side in (("fr", "context"), ("en", "target_context")):
        padded = (([""] * CONTEXT_LINES + getattr(item, side))[-CONTEXT_LINES:] for item, *_ in chosen)
        files[f"contrapro.context.{language}"] = [line for lines in padded for line in lines * 2]
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (args.folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    print(f"{args.folder / 'contrapro.json'} has {len(chosen):,} items")


if __name__ == "__main__":
    main()
