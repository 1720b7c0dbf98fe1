"""fairseq-train on two CPU ranks, spawned as fairseq spawns one a GPU. Arguments: ADDRESS BACKEND OPTIONS..."""

import sys

import torch
from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed.utils import distributed_main
from fairseq_cli.train import main

if __name__ == "__main__":
    address, backend, *arguments = sys.argv[1:]
    sys.argv[1:] = [*arguments, "--distributed-init-method", address, "--ddp-backend", backend]
    sys.argv += ["--distributed-world-size", "2", "--distributed-backend", "gloo"]
    cfg = convert_namespace_to_omegaconf(options.parse_args_and_arch(options.get_training_parser()))
    cfg.distributed_training.distributed_rank = None
    torch.multiprocessing.spawn(distributed_main, (main, cfg, {}), nprocs=2)
else:
    torch.set_num_threads(1)
    # fairseq names a GPU for PyTorch's wrapper whatever the device, and a CPU model must be given none.
    wrap = torch.nn.parallel.DistributedDataParallel.__init__
    torch.nn.parallel.DistributedDataParallel.__init__ = lambda self, **settings: wrap(
        self, **{**settings, "device_ids": None, "output_device": None}
    )
