"""The fairseq --user-dir: importing it registers the task, the model and their defaults."""

from fairseq_docctx import compat
from fairseq_docctx.criterions import cross_entropy
from fairseq_docctx.decoding import scorer
from fairseq_docctx.models import architectures
from fairseq_docctx.optim import adam, schedule
from fairseq_docctx.tasks import translation

__all__ = ["adam", "architectures", "cross_entropy", "schedule", "scorer", "translation"]

compat.allow_checkpoints()
compat.copy_checkpoints_whole()
compat.silence_warnings()
compat.accept_second_import(__path__)
compat.set_defaults(
    criterion=cross_entropy.NAME, optimizer=adam.NAME, lr_scheduler=schedule.NAME, scoring=scorer.NAME
)
