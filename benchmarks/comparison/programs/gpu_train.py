"""fairseq-train. $WAYS may hold `ddp`, for DDP with NCCL on a single GPU, and `no-cudnn`."""

import os
from tempfile import TemporaryDirectory

import torch
from fairseq.trainer import Trainer
from fairseq_cli.train import cli_main

ways = os.environ["WAYS"].split(",")
if "no-cudnn" in ways:  # cuDNN's attention makes a plan for each new shape. Spawned ranks come here too.
    torch.backends.cuda.enable_cudnn_sdp(False)
if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        if "ddp" in ways:
            torch.distributed.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
            Trainer.use_distributed_wrapper = True
        cli_main()
