"""The source of the few functions and classes that PyTorch lacks. A written file gets those that it uses."""

from __future__ import annotations

import re

_SOURCE = '''
def step_mask(lengths: Tensor, steps: int) -> Tensor:
    """Batch x steps x 1, with 1 at each sample's real steps and 0 in its padding."""
    real = torch.arange(steps, device=lengths.device) < lengths[:, None]
    return real[..., None].to(torch.get_default_dtype())


def hide_padding(x: Tensor, lengths: Tensor) -> Tensor:
    """Fill the padding with -inf, so that a maximum ignores it."""
    return x.masked_fill(step_mask(lengths, x.shape[1]) == 0, -math.inf)


def run_packed(layer: nn.RNNBase, x: Tensor, lengths: Tensor, start=None) -> tuple:
    """Run a recurrent layer over each sample's real steps."""
    rnn = nn.utils.rnn
    packed = rnn.pack_padded_sequence(x, lengths.cpu(), True, enforce_sorted=False)
    steps, state = layer(packed, start)
    return rnn.pad_packed_sequence(steps, True, total_length=x.shape[1])[0], state


def attend(queries, keys, values, heads=1, lengths=None, causal=False) -> Tensor:
    """Scaled dot-product attention on batch x steps x features."""
    asked, offered = queries.shape[1], keys.shape[1]
    allowed = None
    if lengths is not None:
        allowed = torch.arange(offered, device=keys.device) < lengths.view(-1, 1, 1, 1)
    if causal:
        earlier = keys.new_ones(asked, offered, dtype=torch.bool).tril(offered - asked)
        allowed = earlier if allowed is None else allowed & earlier
    parts = (queries, keys, values)
    apart = [part.unflatten(2, (heads, -1)).transpose(1, 2) for part in parts]
    return F.scaled_dot_product_attention(*apart, allowed).transpose(1, 2).flatten(2)


def patches(x, size, stride=(1, 1), padding=(0, 0, 0, 0), dilation=(1, 1), fill=0.0):
    """Sliding windows, as batch x channels x positions x rows x columns."""
    x = F.pad(x, padding, value=fill)
    rows = (x.shape[2] - (size[0] - 1) * dilation[0] - 1) // stride[0] + 1
    columns = F.unfold(x, size, dilation, 0, stride)
    return columns.view(*x.shape[:2], size[0] * size[1], rows, -1)


def involve(windows: Tensor, kernels: Tensor) -> Tensor:
    """Apply each position's own kernel, shared within a group of channels."""
    kernels = kernels.unflatten(1, (-1, 1, windows.shape[2]))
    groups = windows.unflatten(1, (kernels.shape[1], -1))
    return (groups * kernels).sum(3).flatten(1, 2)


def tanh_cell(x: Tensor, state: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    return torch.tanh(x + state @ matrix)


def relu_cell(x: Tensor, state: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    return F.relu(x + state @ matrix)


def mgu_cell(x: Tensor, state: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    units = len(matrix)
    gate = torch.sigmoid(x[:, :units] + state @ matrix[:, :units])
    fresh = torch.tanh(x[:, units:] + (gate * state) @ matrix[:, units:])
    return state + gate * (fresh - state)


def gru_cell(x: Tensor, state: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    given, own = x.chunk(3, 1), (state @ matrix).chunk(3, 1)
    reset, update = torch.sigmoid(given[0] + own[0]), torch.sigmoid(given[1] + own[1])
    fresh = torch.tanh(given[2] + reset * (own[2] + bias))
    return fresh + update * (state - fresh)


def lstm_cell(x: Tensor, state: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    """The state is h and c side by side."""
    shown, memory = state.chunk(2, 1)
    admit, keep, fresh, show = (x + shown @ matrix).chunk(4, 1)
    memory = keep.sigmoid() * memory + admit.sigmoid() * fresh.tanh()
    return torch.cat([show.sigmoid() * memory.tanh(), memory], 1)


def scan(cell, x, matrix, state, bias, lengths=None, backwards=False) -> Tensor:
    """The state after each step. Past a sample's length, it stays as it is."""
    states, steps = {}, range(x.shape[1])
    for step in reversed(steps) if backwards else steps:
        following = cell(x[:, step], state, matrix, bias)
        if lengths is not None:
            following = torch.where(lengths[:, None] > step, following, state)
        state = states[step] = following
    return torch.stack([states[step] for step in steps], 1)


def poses(
    chances: Tensor,
    size: tuple[int, int],
    flips: tuple[bool, bool] = (False, False),
    quarter_turns: bool = False,
    radians: float = 0.0,
    smallest: float = 1.0,
    shift: tuple[int, int] = (0, 0),
) -> Tensor:
    """Turn seven uniform numbers per image into a 2x3 affine matrix."""
    zoom = smallest + (1 - smallest) * chances[:, 4]
    angle = (2 * chances[:, 3] - 1) * radians
    if quarter_turns:
        angle = angle + (4 * chances[:, 2]).floor() * (math.pi / 2)
    cos, sin = angle.cos() * zoom, angle.sin() * zoom
    signs, moves = [], []
    for axis in (0, 1):
        chance = chances[:, 5 + axis]
        whole = (chance * (2 * shift[axis] + 1)).floor() - shift[axis]
        moves.append(whole + (1 - zoom) * (size[axis] - 1) * (chance - 0.5))
        signs.append(torch.where(chances[:, axis] < 0.5 * flips[axis], -1, 1))
    top = [cos * signs[0], -sin * signs[1], moves[0]]
    return torch.stack([*top, sin * signs[0], cos * signs[1], moves[1]], 1)


def resample(x: Tensor, matrices: Tensor) -> Tensor:
    """Move images or masks about their centre. Beyond the edge, they are mirrored."""
    halves = (matrices.new_tensor(x.shape[-2:]) - 1) / 2
    sides = [torch.arange(side, device=x.device) for side in x.shape[-2:]]
    pixels = torch.stack(torch.meshgrid(*sides, indexing="ij"), -1) - halves
    pixels = F.pad(pixels, (0, 1), value=1)
    places = torch.einsum("bij,hwj->bhwi", matrices.view(-1, 2, 3), pixels)
    grid = (places / halves.clamp(min=0.5)).flip(-1)
    if x.is_floating_point():
        return F.grid_sample(x, grid, "bilinear", "reflection", True)
    masks = x[:, None].type_as(grid)
    return F.grid_sample(masks, grid, "nearest", "reflection", True)[:, 0].long()


class FrozenBatchNorm(nn.BatchNorm2d):
    """Uses its running statistics in training too. It takes any number of axes."""

    def forward(self, x: Tensor) -> Tensor:
        statistics = self.running_mean, self.running_var
        return F.batch_norm(x, *statistics, self.weight, self.bias, eps=self.eps)


class PositionWaves(nn.Module):
    """Adds a sinusoidal encoding of each step's position."""

    def __init__(self, steps: int, features: int) -> None:
        super().__init__()
        places, index = torch.arange(steps)[:, None], torch.arange(features)
        angles = places / 10000 ** (index // 2 * 2 / features)
        waves = torch.where(index % 2 == 0, angles.sin(), angles.cos())
        self.register_buffer("waves", waves, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.waves
'''

HELPERS = {re.split(r"[ (]", source)[1]: source for source in _SOURCE.strip().split("\n\n\n")}
"""Each comes after those that it uses."""
