"""fairseq-train without cuDNN's attention, which makes a plan for each new shape of batch."""

import torch
from fairseq_cli.train import cli_main

torch.backends.cuda.enable_cudnn_sdp(False)  # Spawned ranks come here too.
if __name__ == "__main__":
    cli_main()
