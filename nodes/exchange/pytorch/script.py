"""The written file `train.py`. It holds only what the graph's training settings ask for."""

from __future__ import annotations

import textwrap
from functools import partial

from ....engine.graph import ops
from ....engine.training import Stage
from ....engine.training.recipe import ONE_CYCLE_PEAK, ONE_CYCLE_START
from ...declaration import TrainingSettings
from .classes import literal
from .model import TorchCode
from .weights import Binding, covering
from .wrapping import WIDTH, wrapped

TRAINING_FILE, VALIDATION_FILE = "training.npz", "validation.npz"

_BATCH_NORM = " = nn.BatchNorm"
_OPTIMIZERS = {
    "adam": "Adam(weights, betas=({momentum}, {beta2}), eps={epsilon})",
    "adamw": "AdamW(weights, betas=({momentum}, {beta2}), eps={epsilon}, weight_decay=0)",
    "sgd": "SGD(weights, momentum={momentum})",
    "nesterov": "SGD(weights, momentum={momentum}, nesterov=True)",
    "adagrad": "Adagrad(weights, eps={epsilon})",
    "adadelta": "Adadelta(weights, rho={rho}, eps={epsilon})",
    "rmsprop": "RMSprop(weights, alpha={rho}, eps={epsilon})",
}

# A line that ends in `#? NAME` is written only if that feature is on, and with `#? !NAME` only if it is off.
_TEMPLATE = '''
import argparse
import copy  #? ema_decay
import math
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

# isort: split
from model import Model, load

HERE = Path(__file__).parent
{constants}


def read(path: Path) -> dict[str, torch.Tensor]:
    """Encoded samples, as README.md describes them."""
    if not path.is_file():
        raise SystemExit(f"There is no {{path}}. README.md says what it must hold.")
    with np.load(path) as file:
        if missing := [name for name in INPUTS if name not in file]:
            raise SystemExit(f"{{path}} lacks {{', '.join(missing)}}. See README.md.")
        return {{name: torch.from_numpy(file[name]).to(INPUTS[name]) for name in INPUTS}}


def losses_on(model: Model, data: dict, rows: torch.Tensor, device: str) -> dict:
    return model.losses(**{{name: data[name][rows].to(device) for name in INPUTS}})


def within(name: str, modules: list[str]) -> bool:  #? within
    return any(f"{{name}}.".startswith(f"{{module}}.") for module in modules)  #? within
  #? within
  #? within
def optimizer_for(model: Model) -> torch.optim.Optimizer:  #? !stages
def optimizer_for(model: Model, modules: list[str]) -> torch.optim.Optimizer:  #? stages
    weights = [values for values in model.parameters() if values.requires_grad]  #? !groups
    weights = []  #? groups
    for name, values in model.named_parameters():  #? groups within
    for values in model.parameters():  #? groups !within
        if values.requires_grad:  #? groups !stages
        if values.requires_grad and within(name, modules):  #? stages
            group = {{"params": [values]}}  #? groups
            if values.ndim > 1:  #? decay !spared
            if values.ndim > 1 and not within(name, SPARED):  #? decay spared
                group["weight_decay"] = WEIGHT_DECAY  #? weight_decay
                group["l1"] = L1  #? l1
            for factor, chosen in RATE_FACTORS.items():  #? rate_factors
                if within(name, chosen):  #? rate_factors
                    group["factor"] = factor  #? rate_factors
            weights.append(group)  #? groups
    if not weights:
        raise SystemExit("There are no weights to train, or all are frozen.")
    return torch.optim.{optimizer}


def rate_at(step: int, progress: float{further_parameters}) -> float:
    """Steps count from 1, and progress goes from 0 to 1."""
    warmed = min(1.0, step / WARM_UP)  #? warm_up
    start, peak = {one_cycle_start}, {one_cycle_peak}  #? one_cycle
    if progress < peak:  #? one_cycle
        factor = 1 - (1 - start) * (1 + math.cos(math.pi * progress / peak)) / 2  #? one_cycle
    else:  #? one_cycle
        factor = (1 + math.cos(math.pi * (progress - peak) / (1 - peak))) / 2  #? one_cycle
    factor = math.sin(math.pi * math.log2(1 + (2**CYCLES - 1) * progress)) ** 2  #? cycles
    drops = int(progress * epochs + 1e-9) // DROP_EVERY  #? stepped
    return {rate}


def descend(loss: torch.Tensor, optimizer: torch.optim.Optimizer, rate: float) -> None:
    weights = [one for group in optimizer.param_groups for one in group["params"]]  #? lists
    optimizer.zero_grad()
    loss.backward()  #? !stages
    loss.backward(inputs=weights)  #? stages
    torch.nn.utils.clip_grad_value_(weights, CLIP_VALUE)  #? clip_value
    torch.nn.utils.clip_grad_norm_(weights, CLIP_NORM)  #? clip_norm
    for group in optimizer.param_groups:
        group["lr"] = rate  #? !rate_factors
        group["lr"] = rate * group.get("factor", 1.0)  #? rate_factors
        if (values := group["params"][0]).grad is not None:  #? l1
            values.grad += group.get("l1", 0.0) * values.detach().sign()  #? l1
    optimizer.step()


@torch.no_grad()  #? ema_decay
def update_average(average: Model, model: Model, step: int) -> None:  #? ema_decay
    rate = (1 - EMA_DECAY) / (1 - EMA_DECAY**step)  #? ema_decay
    for kept, values in zip(average.parameters(), model.parameters(), strict=True):  #? ema_decay
        kept.lerp_(values, rate)  #? ema_decay
    for kept, values in zip(average.buffers(), model.buffers(), strict=True):  #? ema_decay
        kept.copy_(kept.lerp(values, rate) if values.is_floating_point() else values)  #? ema_decay
  #? ema_decay
  #? ema_decay
@torch.no_grad()
def validate(model: Model, data: dict, device: str) -> float:
    model.eval()
    total, count = 0.0, len(data[{first}])
    for rows in torch.arange(count).split(BATCH_SIZE):
        losses = losses_on(model, data, rows, device)
        total += len(rows) * float(sum(losses.values()))  #? !judged
        total += len(rows) * float(sum(losses[name] for name in JUDGED))  #? judged
    return total / count


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the model.")
    parser.add_argument("--data", type=Path, default=HERE / "{training}")
    parser.add_argument("--validation", type=Path, default=HERE / "{validation}")
    parser.add_argument("--output", type=Path, default=HERE / "trained.safetensors")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--fresh", action="store_true", help="train from scratch")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    epochs, device = options.epochs, options.device

    torch.manual_seed(SEED)
    model = (Model() if options.fresh else load()).to(device)
    average = copy.deepcopy(model)  #? ema_decay
    data = read(options.data)
    validation = read(options.validation) if options.validation.is_file() else data
    optimizer = optimizer_for(model)  #? !stages
    optimizers = [optimizer_for(model, stage["trains"]) for stage in STAGES]  #? stages
    count = len(data[{first}])
    chances = 1 / data[{classes}].bincount()[data[{classes}]]  #? balanced
    steps = epochs * math.ceil(count / BATCH_SIZE)
    step, best = 0, math.inf
    waited = 0  #? waits
    known = 0  # The patience restarts with each stage.  #? waits stages
    drops = 0  #? plateau
    for epoch in range(1, epochs + 1):
        model.train()
        total = 0.0
        begun = sum(stage["during"][0] <= step / steps for stage in STAGES)  #? waits stages
        if begun > known:  #? waits stages
            known, waited = begun, 0  #? waits stages !plateau
            known, waited, drops = begun, 0, 0  #? stages plateau
        for rows in torch.randperm(count).split(BATCH_SIZE):  #? !balanced
        for rows in chances.multinomial(count, replacement=True).split(BATCH_SIZE):  #? balanced
            progress, step = step / steps, step + 1
            if len(rows) == 1:  # Batch norm needs two samples.  #? pairs
                continue  #? pairs
            loss = sum(losses_on(model, data, rows, device).values())  #? !stages
            descend(loss, optimizer, rate_at(step, progress{further}))  #? !stages
            total += loss.item() * len(rows)  #? !stages
            for stage, optimizer in zip(STAGES, optimizers, strict=True):  #? stages
                start, stop = stage["during"]  #? stages
                if start <= progress < stop:  #? stages
                    losses = losses_on(model, data, rows, device)  #? stages
                    loss = sum(losses[name] for name in stage["lowers"])  #? stages
                    taken, share = step - math.ceil(start * steps), stop - start  #? stages
                    way = (progress - start) / share  #? stages
                    descend(loss, optimizer, rate_at(taken, way{further}))  #? stages
                    total += loss.item() * len(rows)  #? stages
            update_average(average, model, step)  #? ema_decay
        score = validate(model, validation, device)  #? !ema_decay
        score = validate(average, validation, device)  #? ema_decay
        print(f"epoch {{epoch}}: loss {{total / count:.4f}}, validation {{score:.4f}}")
        waited = 0 if score < best else waited + 1  #? waits
        drops += waited > 0 and waited % DROP_EVERY == 0  #? plateau
        if score < best:  #? !keeps_last
        if math.isfinite(score):  #? keeps_last
            best = score
            state = model.state_dict().items()  #? !ema_decay
            state = average.state_dict().items()  #? ema_decay
            save_file({{name: values.clone() for name, values in state}}, options.output)
        if waited >= PATIENCE:  #? patience !stages
        if waited >= PATIENCE and begun == len(STAGES):  #? patience stages
            break  #? patience
    if best == math.inf:
        raise SystemExit("The loss was never finite. Lower LEARNING_RATE.")
    print(f"The weights with validation loss {{best:.4f}} are in {{options.output}}.")


if __name__ == "__main__":
    if sys.stdout is sys.__stdout__:  # A file name may not be printable.
        sys.stdout.reconfigure(errors="backslashreplace")
    main()
'''


def _listed(names: list[str]) -> str:
    return f"[{', '.join(map(literal, names))}]"


def _trains(stage: Stage, binding: Binding, rule: ops.Parameter) -> bool:
    return stage.trains(rule.name)


def _has_rate(factor: float, binding: Binding, rule: ops.Parameter) -> bool:
    return rule.rate == factor


def _stages(code: TorchCode, settings: TrainingSettings) -> str:
    recipe, found, done = settings.recipe(), [], 0.0
    whole = sum(stage.share for stage in recipe.stages)
    for stage in recipe.stages:
        lowers = _listed([code.loss_names[loss] for loss in stage.losses or code.loss_names])
        trains = _listed(covering(code.bindings, partial(_trains, stage)))
        during = (0.0, 1.0) if recipe.in_turn else (round(done / whole, 9), round((done + stage.share) / whole, 9))
        done += stage.share
        if trains != "[]":
            found.append(f'{{"lowers": {lowers}, "trains": {trains}, "during": {literal(during)}}}')
    return f"[{', '.join(found)}]"


def _rate(settings: TrainingSettings) -> str:
    falling = {
        "cosine": " * (1 + math.cos(math.pi * progress)) / 2",
        "one_cycle": " * factor",
        "cyclic": " * factor",
        "step": " * DROP_FACTOR**drops",
        "plateau": " * DROP_FACTOR**drops",
    }.get(settings.schedule, "")
    return ("LEARNING_RATE * warmed" if settings.warm_up else "LEARNING_RATE") + falling


def _keeps_last(settings: TrainingSettings) -> bool:
    return any(stage.losses for stage in settings.stages)


def left_out(code: TorchCode, settings: TrainingSettings) -> list[str]:
    """List how the script's training differs from the engine's."""
    rules = [binding.rule for binding in code.bindings if isinstance(binding.rule, ops.Parameter)]
    notes = {
        "The random numbers are PyTorch's, so the order of samples, dropout and augmentation differ.": True,
        "The optimiser's state is reset, and --fresh uses PyTorch's initialisation.": True,
        "Validation uses the loss, not a metric such as accuracy.": True,
        "Validation runs only at the end of each epoch.": settings.validate_every,
        "The limit on the norm of each unit's weights (max norm) is not applied.": settings.max_norm,
        "Nodes that had their own optimiser use the run's.": any(rule.optimizer for rule in rules),
        "An ensemble's members all learn from every row, and stop together.": (
            code.has_ensemble and settings.member_holdout
        ),
        "It computes in float32, not in float64.": settings.precision == "float64",
        "Each stage has its own optimiser and runs the whole network, so all running statistics are updated.": (
            settings.stages
        ),
        "The last weights are saved, since the stages minimise different losses.": _keeps_last(settings),
        "PyTorch's recurrent layers have a second bias. It starts at 0, and learns too.": any(
            ".bias_hh_l0" in binding.key for binding in code.bindings
        ),
        "A last batch of one sample is skipped.": _BATCH_NORM in code.source,
    }
    return [note for note, applies in notes.items() if applies]


def training_script(code: TorchCode, settings: TrainingSettings, judged: list[str], classes: str = "") -> str:
    """Return the source of `train.py`.

    `judged` are the losses that count in validation, and `classes` is the input by which samples are balanced.
    """
    rules = [binding.rule for binding in code.bindings if isinstance(binding.rule, ops.Parameter)]
    inputs = [code.inputs[name] for name in code.losses.inputs]
    types = ", ".join(f'"{name}": torch.{"int64" if kind.dtype == "int" else "float32"}' for name, kind in inputs)
    factors = ", ".join(
        f"{literal(factor)}: {_listed(covering(code.bindings, partial(_has_rate, factor)))}"
        for factor in sorted({rule.rate for rule in rules} - {0.0, 1.0})
    )
    spared = [
        one.key
        for one in code.bindings
        if isinstance(one.rule, ops.Parameter) and not one.rule.decays and len(one.rule.shape) > 1
    ]
    drops, decay = settings.schedule in ("step", "plateau"), settings.weight_decay or settings.l1
    chosen = "epochs", "batch_size", "learning_rate", "warm_up", "weight_decay", "l1", "clip_norm", "clip_value"
    constants = {
        name: literal(value) for name in (*chosen, "patience", "ema_decay") if (value := getattr(settings, name))
    }
    always = ("seed", "drop_every", "drop_factor") if drops else ("seed",)
    constants |= {name: literal(getattr(settings, name)) for name in always}
    if settings.schedule == "cyclic":
        constants["cycles"] = literal(settings.cycles)
    optional = {
        "inputs": f"{{{types}}}",
        "spared": spared and decay and _listed(spared),
        "rate_factors": factors and f"{{{factors}}}",
        "stages": settings.stages and _stages(code, settings),
        "judged": 0 < len(judged) < len(code.loss_names) and _listed([code.loss_names[loss] for loss in judged]),
    }
    constants |= {name: text for name, text in optional.items() if isinstance(text, str) and text}
    features = {
        "decay": decay,
        "groups": decay or factors or settings.stages,
        "lists": settings.clip_norm or settings.clip_value or settings.stages,
        "within": constants.keys() & {"spared", "rate_factors", "stages"},
        "plateau": settings.schedule == "plateau",
        "one_cycle": settings.schedule == "one_cycle",
        "stepped": settings.schedule == "step",
        "waits": settings.schedule == "plateau" or settings.patience,
        "balanced": settings.sampling == "balanced" and classes in code.losses.inputs,
        "pairs": _BATCH_NORM in code.source and settings.batch_size > 1,
        "keeps_last": _keeps_last(settings),
    }
    on = constants.keys() | {name for name, value in features.items() if value}
    optimizer = "sgd" if settings.optimizer == "nesterov" and not settings.momentum else settings.optimizer
    numbers = {name: literal(getattr(settings, name)) for name in ("momentum", "beta2", "epsilon", "rho")}
    kept = []
    for line in _TEMPLATE.splitlines():
        text, _, conditions = line.partition("  #? ")
        if all((name.lstrip("!") in on) != name.startswith("!") for name in conditions.split()):
            kept.append(text)
    further_parameters, further = {
        "plateau": (", drops: int", ", drops"),
        "step": (", epochs: float", ", epochs * share" if "stages" in on else ", epochs"),
    }.get(settings.schedule, ("", ""))
    body = "\n".join(kept).format(
        constants="\n".join(f"{name.upper()} = {text}" for name, text in constants.items()),
        optimizer=_OPTIMIZERS[optimizer].format(**numbers),
        rate=_rate(settings),
        first=literal(inputs[0][0]) if inputs else '""',
        classes=literal(code.inputs[classes][0]) if "balanced" in on else "",
        further_parameters=further_parameters,
        further=further,
        one_cycle_start=ONE_CYCLE_START,
        one_cycle_peak=ONE_CYCLE_PEAK,
        training=TRAINING_FILE,
        validation=VALIDATION_FILE,
    )
    notes = (textwrap.fill(f"- {note}", WIDTH, subsequent_indent="  ") for note in left_out(code, settings))
    head = ['"""Trains the model with the settings that it had in Gradwire.', "", "What is not carried over:", *notes]
    return "\n".join([*head, '"""', wrapped(body.splitlines())])
