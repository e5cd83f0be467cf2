"""A stand-in for a GPU. Its tensors lie in ordinary memory, and obey a GPU's rules."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps")  # the strictest: it also lacks float64
_INDEXING = ("__getitem__", "__setitem__")  # may take their indices from the processor


def _is_there(tensor):
    return getattr(tensor.untyped_storage(), "on_second_device", False)


def _names_it(value):
    return isinstance(value, torch.device | str) and str(value) == str(DEVICE)


class SecondDevice(TorchFunctionMode):
    """Within it, `DEVICE` can be used, and mixing its tensors with others is an error."""

    def __torch_function__(self, function, _, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if name == "_parse_to" or name == "device":
            return function(*args, **kwargs)
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        there = any(map(_is_there, tensors))
        if there and name == "__get__":
            answers = {"device": DEVICE, "is_cpu": False, "is_mps": True}
            if (attribute := function.__self__.__name__) in answers:
                return answers[attribute]
        if there and name in ("numpy", "__array__"):
            raise TypeError("a tensor on the second device was read as an array")

        places = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.device)]
        if name == "cpu" or places:
            there = any(map(_names_it, places))
            args = ["cpu" if _names_it(each) else each for each in args]
            kwargs = {key: "cpu" if _names_it(each) else each for key, each in kwargs.items()}
        elif name == "to":
            there = _is_there(tensors[-1])
        elif there and name not in ("__set__", "_has_compatible_shallow_copy_type", "copy_"):
            checked = tensors[:1] if name in _INDEXING else tensors
            if not all(_is_there(each) or each.ndim == 0 for each in checked):
                raise RuntimeError(f"{name} was given tensors on two devices")

        result = function(*args, **kwargs)
        if name in ("to", "cpu") and there != _is_there(tensors[0]):
            result = result.clone()
        for tensor in tree_leaves(result) if there else ():
            if isinstance(tensor, torch.Tensor):
                if tensor.dtype == torch.float64:
                    raise TypeError(f"{name} made float64 on the second device")
                tensor.untyped_storage().on_second_device = True
        return result
