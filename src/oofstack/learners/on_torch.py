"""What the learners on PyTorch share."""

from oofstack.common.errors import UserError


def torch_device(device: str) -> str:
    """The device, if it is there. One thread is used, as more would sum in another order."""
    import torch

    torch.set_num_threads(1)
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("`device: cuda` is set, but PyTorch finds no GPU that it can use.")
    return device
