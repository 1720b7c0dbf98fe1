"""Real Stanza and spaCy models, small enough to train in seconds on a few sentences written for the tests."""

import json
import random
from itertools import product

# Tokens are `form/lemma/tag`, or `form=word+word` for a contraction. `~` marks the absence of a space.
TREEBANK = [
    "Der/der/DET Hund/Hund/NOUN lief/laufen/VERB zum=zu/zu/ADP+dem/der/DET Fluss/Fluss/NOUN ~././PUNCT",
    "Die/der/DET Katzen/Katze/NOUN schliefen/schlafen/VERB im=in/in/ADP+dem/der/DET Haus/Haus/NOUN ~././PUNCT",
    "Wie/wie/ADV geht's=geht/gehen/VERB+'s/es/PRON dem/der/DET Hund/Hund/NOUN ~?/?/PUNCT",
    "Er/er/PRON sah/sehen/VERB die/der/DET Häuser/Haus/NOUN ~,/,/PUNCT die/der/DET Katzen/Katze/NOUN ~././PUNCT",
]


def treebank_sentence(sentence):
    """The text, and each token as its form and its words."""
    text, tokens = "", []
    for token in sentence.split():
        form, _, parts = token.removeprefix("~").rpartition("=")
        words = [part.split("/") for part in parts.split("+")]
        tokens.append((form or words[0][0], words))
        text += " " * (token[0] != "~") + tokens[-1][0]
    return text.strip(), tokens


def conllu(sentence):
    text, tokens = treebank_sentence(sentence)
    rows, number = [f"# text = {text}"], 1
    for form, words in tokens:
        if len(words) > 1:
            rows.append("\t".join([f"{number}-{number + len(words) - 1}", form, *"________"]))
        for word in words:
            head = ("0", "root") if number == 1 else ("1", "dep")
            rows.append("\t".join([str(number), *word, word[2], "_", *head, "_", "_"]))
            number += 1
    return "\n".join(rows) + "\n\n"


def train_stanza_analyser(models, work):
    """German models under `models`, made by Stanza's own trainers."""
    from stanza.models import lemmatizer, mwt_expander, tagger, tokenizer
    from stanza.utils.datasets import prepare_tokenizer_data

    paragraphs = [*product(TREEBANK), *product(TREEBANK, repeat=2)]
    gold, text, labels, contractions = (work / name for name in ("gold.conllu", "text", "labels", "mwt.json"))
    gold.write_text("".join(conllu(sentence) for group in paragraphs for sentence in group), encoding="utf-8")
    text.write_text(
        "".join(
            " ".join(treebank_sentence(sentence)[0] for sentence in group) + "\n\n" for group in paragraphs
        ),
        encoding="utf-8",
    )
    prepare_tokenizer_data.main([str(text), str(gold), "-o", str(labels), "-m", str(contractions)])

    def train(trainer, processor, settings, **files):
        files |= {"save_dir": models / "de" / processor, "save_name": "tiny.pt", "shorthand": "de_tiny"}
        trainer.main(settings.split() + [f"--{name}={path}" for name, path in files.items()])

    train(
        tokenizer,
        "tokenize",
        "--lang de --steps 150 --eval_steps 1000 --lr0 0.02 --hidden_dim 16 --emb_dim 16 --batch_size 8 "
        "--dropout 0 --unit_dropout 0.02 --feat_unit_dropout 0 --split_mwt_prob 0",
        txt_file=text,
        label_file=labels,
        dev_txt_file=text,
        dev_label_file=labels,
        mwt_json_file=contractions,
    )
    files = {"train_file": gold, "eval_file": gold}
    train(
        mwt_expander, "mwt", "--lang de --dict_only", **files, gold_file=gold, output_file=work / "out.conllu"
    )
    train(lemmatizer, "lemma", "--dict_only", **files)
    train(
        tagger,
        "pos",
        "--lang de --no_pretrain --no_second_optim --max_steps 60 --eval_interval 60 --lr 0.02 --dropout 0 "
        "--word_dropout 0 --hidden_dim 16 --char_hidden_dim 16 --deep_biaff_hidden_dim 16 --num_layers 1",
        **files,
    )


def train_spacy_pipeline(folder):
    """German, with a tagger, a lemmatiser and an entity recogniser that the analyser must leave out."""
    import spacy
    from spacy.tokens import Doc
    from spacy.training import Example

    spacy.util.fix_random_seed(1)
    pipeline = spacy.blank("de")
    pipeline.add_pipe("morphologizer")
    pipeline.add_pipe("trainable_lemmatizer", config={"min_tree_freq": 1})
    pipeline.add_pipe("entity_ruler", name="ner")
    examples = []
    for text, tokens in map(treebank_sentence, TREEBANK):
        forms, lemmas, tags = zip(*((form, *words[0][1:]) for form, words in tokens), strict=True)
        gold = Doc(pipeline.vocab, words=list(forms), lemmas=list(lemmas), pos=list(tags))
        examples.append(Example(pipeline.make_doc(text), gold))
    optimiser = pipeline.initialize(lambda: examples)
    for _ in range(40):
        pipeline.update(examples, sgd=optimiser)
    pipeline.to_disk(folder)


# A story is a list of these. Each has one mention: its range of words, and its chain.
STORY = {
    "The queen arrived .": (0, 2, "queen"),
    "The king waited .": (0, 2, "king"),
    "Then she smiled .": (1, 2, "queen"),
    "Then he left .": (1, 2, "king"),
    "Rain fell all day .": None,
}
BERT_WINDOW = 64


def story_document(lines):
    """In the format of Stanza's coreference trainer. A mention's head is its last word."""
    words, sentence_ids, chains = [], [], {}
    for number, line in enumerate(lines):
        if STORY[line]:
            start, end, chain = STORY[line]
            chains.setdefault(chain, []).append([len(words) + start, len(words) + end])
        words += line.split()
        sentence_ids += [number] * len(line.split())
    return {
        "document_id": "wb_story",
        "part_id": 0,
        "cased_words": words,
        "sent_id": sentence_ids,
        "speaker": ["_"] * len(words),
        "span_clusters": list(chains.values()),
        "word_clusters": [[end - 1 for _, end in chain] for chain in chains.values()],
        "head2span": [[end - 1, start, end] for chain in chains.values() for start, end in chain],
    }


def make_transformer(folder):
    """A BERT with random weights, so that nothing is downloaded."""
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder.mkdir()
    words = sorted({word for line in STORY for word in line.lower().split()})
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "_", "x", "##x", *words]
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(vocabulary), **sizes))
    model.embeddings.position_embeddings.weight.data.zero_()  # Or the resolver learns places, not words.
    model.save_pretrained(folder)


def train_stanza_resolver(models, work):
    """An English model under `models`. Like the published ones, it has a LoRA adapter and finds singletons."""
    import torch
    from stanza.models.coref.config import Config
    from stanza.models.coref.model import CorefModel

    torch.manual_seed(1)
    random.seed(1)
    make_transformer(work / "bert")
    stories = [
        story_document(random.choices(list(STORY), k=random.choice([1, 2, 4, 8, 16]))) for _ in range(300)
    ]
    stories = [story for story in stories if story["head2span"]]
    (work / "train.json").write_text(json.dumps(stories))
    (work / "dev.json").write_text(json.dumps([story_document(list(STORY))]))
    config = Config(
        **dict.fromkeys(["data_dir", "conll_log_dir", "save_dir"], str(work)),
        **dict.fromkeys(["dev_data", "test_data"], str(work / "dev.json")),
        **dict.fromkeys(["lang_lr_attenuation", "lang_lr_weights"], ""),
        **dict.fromkeys(["full_pairwise", "save_each_checkpoint", "log_norms", "use_zeros"], False),
        **dict.fromkeys(["lora", "bert_finetune", "singletons", "clusters_starts_are_singletons"], True),
        **dict.fromkeys(["lora_dropout", "dropout_rate", "bert_finetune_begin_epoch", "plateau_epochs"], 0),
        **dict.fromkeys(["learning_rate", "bert_learning_rate"], 0.005),
        section="tiny",
        save_name="tiny",
        train_data=str(work / "train.json"),
        device="cpu",
        bert_model=str(work / "bert"),
        bert_window_size=BERT_WINDOW,
        embedding_size=8,
        sp_embedding_size=64,
        a_scoring_batch_size=512,
        hidden_size=32,
        n_hidden_layers=1,
        max_span_len=8,
        rough_k=50,
        lora_alpha=4,
        lora_rank=2,
        lora_target_modules=["query", "value"],
        lora_modules_to_save=[],
        train_epochs=2,
        bce_loss_weight=0.5,
        tokenizer_kwargs={},
        max_train_len=5000,
    )
    model = CorefModel(config=config)
    model.train()
    model.save_weights(str(models / "en" / "coref" / "tiny.pt"), save_optimizers=False)
