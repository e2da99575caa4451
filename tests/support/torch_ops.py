"""Each forward op in PyTorch's words, and a way to run an unfused graph with them. Gradients come from autograd."""

import numpy as np
import torch
from torch.nn import functional

from gradwire.engine.graph import ops, random


def channels_first(x, window, fill=0.0):
    padding = window.before[1], window.after[1], window.before[0], window.after[0]
    return functional.pad(x.permute(0, 3, 1, 2), padding, value=fill)


def convolve(op, x, filters):
    images = channels_first(x, op.window)
    return functional.conv2d(
        images, filters.permute(3, 2, 0, 1), None, op.window.stride, 0, op.window.dilation
    ).permute(0, 2, 3, 1)


def depthwise(op, x, filters):
    images, window = channels_first(x, op.window), op.window
    own = filters.permute(2, 0, 1)[:, None]
    return functional.conv2d(images, own, None, window.stride, 0, window.dilation, len(own)).permute(0, 2, 3, 1)


def max_pool(op, x):
    return functional.max_pool2d(channels_first(x, op.window, -np.inf), op.window.size, op.window.stride).permute(
        0, 2, 3, 1
    ), None


def average_pool(op, x):
    return functional.avg_pool2d(channels_first(x, op.window), op.window.size, op.window.stride).permute(0, 2, 3, 1)


def batch_norm(op, x, gain, bias, mean, variance):
    mean, variance = mean.clone(), variance.clone()
    result = functional.batch_norm(x.movedim(-1, 1), mean, variance, gain, bias, True, op.momentum, op.epsilon)
    return result.movedim(1, -1), None, None, mean, variance


def softmax_loss(op, scores, labels):
    return functional.cross_entropy(scores.movedim(-1, 1), labels.long(), reduction="none"), scores.softmax(-1)


def assign(op, state, value):
    state.data.copy_(value)
    return ()


def dropout_mask(op, key):
    """No two libraries draw the same bits, so PyTorch is given ours."""
    bits = random.bits(np, key.numpy(), op.stream, int(np.prod(op.shape)))
    return torch.from_numpy(bits / 2**32 >= op.rate).reshape(op.shape).double() / (1 - op.rate)


def uniform(op, key, times=1):
    bits = random.bits(np, key.numpy(), op.stream, times * int(np.prod(op.shape)))
    return torch.from_numpy((bits // 512 + 0.5) / 2**23).reshape(times, *op.shape)


def normal(op, key):
    radius, angle = uniform(op, key, 2)
    return torch.polar((-2 * radius.log()).sqrt(), 2 * torch.pi * angle).real


def step_mask(op, lengths):
    mask = (torch.arange(op.steps) < lengths[:, None]).double()[..., None]
    return mask / mask.sum(1, keepdim=True) if op.mean else mask


def max_over_steps(op, x, lengths=None):
    lengths = [x.shape[1]] * len(x) if lengths is None else lengths
    return torch.stack([sample[:length].amax(0) for sample, length in zip(x, lengths, strict=True)]), None


def poses(op, chances):
    matrices = []
    for *flips, turn, tilt, zoom, down, across in chances.tolist():
        angle = (2 * tilt - 1) * op.radians + op.quarter_turns * int(4 * turn) * np.pi / 2
        zoom = np.interp(zoom, [0, 1], [op.smallest, 1])
        mirror = np.diag([-1 if allowed and flip < 0.5 else 1 for allowed, flip in zip(op.flips, flips, strict=True)])
        turned = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ mirror
        shifts = [
            range(-most, most + 1)[int(chance * (2 * most + 1))] + (chance - 0.5) * (1 - zoom) * (size - 1)
            for chance, most, size in zip((down, across), op.shift, op.size, strict=True)
        ]
        matrices.append(np.column_stack([turned, shifts]).reshape(6))
    return torch.tensor(np.array(matrices))


def resample(op, x, matrices):
    halves = (torch.tensor(x.shape[1:3]).double() - 1) / 2
    pixels = torch.stack(torch.meshgrid(*(torch.arange(size) for size in x.shape[1:3]), indexing="ij"), -1) - halves
    places = torch.einsum("bij,hwj->bhwi", matrices.reshape(-1, 2, 3), functional.pad(pixels, (0, 1), value=1))
    grid = (places / halves.clamp(min=0.5)).flip(-1)
    if x.is_floating_point():
        return functional.grid_sample(x.permute(0, 3, 1, 2), grid, "bilinear", "reflection", True).permute(0, 2, 3, 1)
    return functional.grid_sample(x[:, None].double(), grid, "nearest", "reflection", True)[:, 0].int()


def spread(op, x):
    for axis in op.axes:
        x = x.unsqueeze(axis)
    return x.expand(op.shape)


def patches(op, x):
    window = op.window
    columns = functional.unfold(channels_first(x, window), window.size, window.dilation, 0, window.stride)
    return columns.reshape(len(x), x.shape[3], -1, *window.positions(x.shape)).permute(0, 3, 4, 2, 1)


def involve(op, x, kernels):
    places = patches(op, x)
    kernels = kernels.unflatten(3, (-1, places.shape[3]))
    return torch.einsum("bhwpgc,bhwgp->bhwgc", places.unflatten(4, (kernels.shape[3], -1)), kernels).flatten(3)


def transposed_convolve(op, x, filters):
    whole = functional.conv_transpose2d(x.permute(0, 3, 1, 2), filters.permute(3, 2, 0, 1), None, op.window.stride)
    (top, left), (height, width) = op.window.before, op.shape[1:3]
    return functional.pad(whole, (0, width, 0, height))[:, :, top : top + height, left : left + width].permute(
        0, 2, 3, 1
    )


def cell(name, x, matrix, state, bias):
    """PyTorch's own cells, with an input matrix that does nothing."""
    units, same = len(matrix), torch.eye(x.shape[1]).double()
    if name == "lstm":
        return torch.cat(torch.lstm_cell(x, state.chunk(2, 1), same, matrix.T), 1)
    if name == "gru":
        return torch.gru_cell(x, state, same, matrix.T, 0 * same[0], functional.pad(bias, (2 * units, 0)))
    if name == "mgu":
        gate = (x[:, :units] + state @ matrix[:, :units]).sigmoid()
        return (1 - gate) * state + gate * (x[:, units:] + (gate * state) @ matrix[:, units:]).tanh()
    return getattr(torch, f"rnn_{name}_cell")(x, state, same, matrix.T)


def recur(op, x, matrix, start, bias, lengths=None):
    samples = []
    for row in range(len(x)):
        state, states = start[row : row + 1], {}
        for step in range(x.shape[1])[:: -1 if op.backwards else 1]:
            if lengths is None or step < lengths[row]:
                state = cell(op.cell, x[row : row + 1, step], matrix, state, bias)
            states[step] = state
        samples.append(torch.cat([states[step] for step in sorted(states)]))
    return torch.stack(samples), None


def standardize(op, x):
    last = list(range(-len(op.axes), 0))
    moved = x.movedim(op.axes, last)
    normalize = functional.layer_norm if op.centred else functional.rms_norm
    return normalize(moved, moved.shape[last[0] :], eps=op.epsilon).movedim(last, op.axes), None


def root_update(op, weights, gradient, square, *others):
    rate, kept, _, epsilon, decay = others[-1].tolist()
    kind = torch.optim.Adadelta if len(others) == 2 else torch.optim.RMSprop
    optimizer, weights.grad = kind([weights], rate, kept, epsilon, decay), gradient.clone()
    optimizer.state[weights].update(step=torch.tensor(1.0), square_avg=square, acc_delta=others[0])
    optimizer.step()
    return ()


def momentum_update(op, weights, gradient, velocity, rates):
    optimizer = torch.optim.SGD([weights], lr=rates[0].item(), momentum=rates[1].item(), weight_decay=rates[2].item())
    optimizer.param_groups[0]["nesterov"] = isinstance(op, ops.NesterovUpdate)
    weights.grad, optimizer.state[weights]["momentum_buffer"] = gradient.clone(), velocity
    optimizer.step()
    return ()


def adam_update(op, weights, gradient, mean, square, rates):
    size, mean_rate, square_rate, epsilon, decay, shrink = rates.tolist()
    shrunk = shrink * weights
    optimizer = torch.optim.Adam([weights], size, (1 - mean_rate, 1 - square_rate), epsilon, decay)
    # After a million steps PyTorch's bias corrections are 1, and the op's rates have theirs built in.
    optimizer.state[weights].update(step=torch.tensor(1e6), exp_avg=mean, exp_avg_sq=square)
    weights.grad = gradient.clone()
    optimizer.step()
    weights -= shrunk
    return ()


COUNTERPARTS = {
    ops.Add: lambda op, a, b: a + b,
    ops.Subtract: lambda op, a, b: a - b,
    ops.Multiply: lambda op, a, b: a * b,
    ops.Affine: lambda op, x: x * op.scale + op.shift,
    ops.Power: lambda op, x: x.pow(op.exponent),
    ops.Reduce: lambda op, x: x.mean(op.axes) if op.mean else x.sum(op.axes),
    ops.Reshape: lambda op, x: x.reshape(op.shape),
    ops.Concatenate: lambda op, *parts: torch.cat(parts, op.axis),
    ops.Rectify: lambda op, x: functional.leaky_relu(x, op.slope),
    ops.Curve: lambda op, x: (getattr(functional, op.function, None) or getattr(torch, op.function))(x),
    ops.Softmax: lambda op, x: x.softmax(-1),
    ops.Project: lambda op, x, matrix: functional.linear(x, matrix if op.transposed else matrix.T),
    ops.Convolve: convolve,
    ops.Depthwise: depthwise,
    ops.MaxPool: max_pool,
    ops.AveragePool: average_pool,
    ops.BatchNorm: batch_norm,
    ops.SoftmaxLoss: softmax_loss,
    ops.Constants: lambda op: torch.tensor(op.values, dtype=torch.float64),
    ops.Spread: spread,
    ops.Lookup: lambda op, table, indices: functional.embedding(indices, table),
    ops.StepMask: step_mask,
    ops.WindowCount: lambda op, lengths: torch.tensor(
        [max(1, len(range(op.needed, n + 1, op.stride))) for n in lengths]
    ),
    ops.MaxOverSteps: max_over_steps,
    ops.Poses: poses,
    ops.Resample: resample,
    ops.Uniform: lambda op, key: uniform(op, key)[0],
    ops.Normal: normal,
    ops.Exceeds: lambda op, a, b: (a > b).double(),
    ops.Clamp: lambda op, x: x.clamp(op.low, op.high),
    ops.StopGradient: lambda op, x: x.detach(),
    ops.Slice: lambda op, x: x.narrow(op.axis, op.start, op.stop - op.start),
    ops.Pad: lambda op, x: functional.pad(x.movedim(op.axis, -1), (op.before, op.after), value=op.value).movedim(
        -1, op.axis
    ),
    ops.Roll: lambda op, x: x.roll(op.shift, 0),
    ops.Permute: lambda op, x: x.permute(op.order),
    ops.MatMul: lambda op, a, b: (a.mT if op.flip_left else a) @ (b.mT if op.flip_right else b),
    ops.Patches: patches,
    ops.Involve: involve,
    ops.ConvolveInputGradient: transposed_convolve,
    ops.Recur: recur,
    ops.Standardize: standardize,
    ops.NesterovUpdate: momentum_update,
    ops.RootUpdate: root_update,
    ops.AdadeltaUpdate: root_update,
    ops.LimitNorm: lambda op, x: assign(op, x, x / (x.norm(dim=0) / op.most).clamp(min=1)),
    ops.Assign: assign,
    ops.DropoutMask: dropout_mask,
    ops.MomentumUpdate: momentum_update,
    ops.AdamUpdate: adam_update,
}


def run_in_torch(graph, batch, leaves):
    """`leaves` has a tensor for each input and state, by name."""
    values = {}
    for call in graph.calls:
        if isinstance(call.op, ops.Leaf):
            results = leaves[call.op.name]
        else:
            results = COUNTERPARTS[type(call.op)](call.op.bound(batch), *(values[value] for value in call.inputs))
        values.update(zip(call.outputs, results if isinstance(results, tuple) else (results,), strict=True))
    return {name: values[value] for name, value in graph.outputs.items()}
