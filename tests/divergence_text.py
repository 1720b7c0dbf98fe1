"""A parallel corpus with enough variety for a scorer to learn from, and a tiny encoder for it."""

import json
import random

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from docctx.divergence.words import WORD


def table(text):
    return [tuple(entry.split("=")) for entry in text.split(", ")]


PEOPLE = table(
    "the baker=le boulanger, the teacher=le professeur, the neighbour=le voisin, the farmer=le paysan, "
    "the doctor=le médecin, the child=l'enfant, the queen=la reine, the lawyer=l'avocat"
)
VERBS = table("buys=achète, sells=vend, hides=cache, draws=dessine, finds=trouve, washes=lave")
THINGS = table(
    "apples=pommes, books=livres, chairs=chaises, horses=chevaux, keys=clés, boats=bateaux, shirts=chemises"
)
CLAUSES = table(
    "in the morning=le matin, behind the church=derrière l'église, because it rains=parce qu'il pleut, "
    "with great care=avec beaucoup de soin, before the winter=avant l'hiver, for the party=pour la fête"
)
GOOD = "The queen hides 12 keys, behind the church.", "La reine cache 12 clés, derrière l'église."
DROPPED = "The queen hides 12 keys, behind the church.", "La reine cache 12 clés."
UNRELATED = "The queen hides 12 keys, behind the church.", "Le paysan vend 40 chevaux, avant l'hiver."


def parallel_pairs(count, seed=1):
    chance = random.Random(seed)
    for _ in range(count):
        who, verb, what = map(chance.choice, (PEOPLE, VERBS, THINGS))
        number, clauses = chance.randint(2, 40), chance.sample(CLAUSES, chance.randint(0, 2))
        yield tuple(
            ", ".join([f"{who[n]} {verb[n]} {number} {what[n]}", *(c[n] for c in clauses)]).capitalize() + "."
            for n in (0, 1)
        )


def write_pairs(folder, pairs):
    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / "train.en", folder / "train.fr"
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return paths


def write_encoder(folder, width=32, layers=3, model_type="bert", seed=1):
    """A random BERT in which a word and its translation have one embedding, as if it were multilingual."""
    folder.mkdir(parents=True)
    words = sorted({word for pair in parallel_pairs(300) for side in pair for word in WORD.findall(side)})
    ids = {word: n for n, word in enumerate(["[UNK]", "[PAD]", "[CLS]", "[SEP]", *words])}
    tokenizer = Tokenizer(models.WordLevel(ids, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))

    torch.manual_seed(seed)
    vectors = torch.randn(len(ids), width)
    for english, french in PEOPLE + VERBS + THINGS + CLAUSES:
        for ours, theirs in zip(english.split()[::-1], french.replace("'", " ").split()[::-1], strict=False):
            vectors[ids[theirs]] = vectors[ids[ours]]
    weights = {
        "embeddings.word_embeddings.weight": vectors,
        "embeddings.position_embeddings.weight": 0.1 * torch.randn(66, width),
        "embeddings.token_type_embeddings.weight": 0.1 * torch.randn(2, width),
    }
    linears = ["attention.self.query", "attention.self.key", "attention.self.value"]
    linears += ["attention.output.dense", "intermediate.dense", "output.dense"]
    norms = ["attention.output.LayerNorm", "output.LayerNorm"]
    names = [f"encoder.layer.{n}.{name}" for n in range(layers) for name in linears + norms]
    for name in ["embeddings.LayerNorm", *names]:
        is_norm = name.endswith("Norm")
        weights[f"{name}.weight"] = is_norm + 0.1 * torch.randn((width,) if is_norm else (width, width))
        weights[f"{name}.bias"] = 0.1 * torch.randn(width)
    save_file(weights, folder / "model.safetensors")
    sizes = {"hidden_size": width, "intermediate_size": width, "num_hidden_layers": layers}
    sizes |= {"num_attention_heads": 2, "vocab_size": len(ids), "max_position_embeddings": 66}
    (folder / "config.json").write_text(json.dumps({"model_type": model_type, "pad_token_id": 1, **sizes}))
    return folder
