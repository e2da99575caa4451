"""Each forward op in PyTorch's words, and a way to run an unfused graph with them. Gradients come from autograd."""

import numpy as np
import torch
from torch.nn import functional

from gradwire.engine.graph import draws, ops


def channels_first(x, window, fill=0.0):
    padding = window.before[1], window.after[1], window.before[0], window.after[0]
    return functional.pad(x.permute(0, 3, 1, 2), padding, value=fill)


def convolve(op, x, filters):
    images = channels_first(x, op.window)
    return functional.conv2d(
        images, filters.permute(3, 2, 0, 1), None, op.window.stride, 0, op.window.dilation
    ).permute(0, 2, 3, 1)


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
    bits = draws.bits(np, key.numpy(), op.stream, int(np.prod(op.shape)))
    return torch.from_numpy(bits / 2**32 >= op.rate).reshape(op.shape).double() / (1 - op.rate)


def momentum_update(op, weights, gradient, velocity, rates):
    optimizer = torch.optim.SGD([weights], lr=rates[0].item(), momentum=rates[1].item(), weight_decay=rates[2].item())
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
    ops.Curve: lambda op, x: getattr(functional, op.function)(x),
    ops.Softmax: lambda op, x: x.softmax(-1),
    ops.Project: lambda op, x, matrix: functional.linear(x, matrix if op.transposed else matrix.T),
    ops.Convolve: convolve,
    ops.MaxPool: max_pool,
    ops.AveragePool: average_pool,
    ops.BatchNorm: batch_norm,
    ops.SoftmaxLoss: softmax_loss,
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
