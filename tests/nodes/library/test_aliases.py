"""Nodes are found by the names that Keras and PyTorch give them."""

from gradwire.app.editor.widgets.fuzzy_search import rank
from gradwire.nodes.library import BUILT_IN, REGISTRY

NAMES = {
    "dense": "Dense Linear",
    "conv2d": "Conv2D Conv2d DepthwiseConv2D",
    "conv1d": "Conv1D Conv1d",
    "conv2d_transpose": "Conv2DTranspose ConvTranspose2d",
    "max_pool": "MaxPooling2D MaxPool2d",
    "average_pool": "AveragePooling2D AvgPool2d",
    "adaptive_pool": "AdaptiveAvgPool2d AdaptiveMaxPool2d",
    "global_average_pool": "GlobalAveragePooling2D",
    "global_max_pool": "GlobalMaxPooling2D",
    "max_over_time": "GlobalMaxPooling1D AdaptiveMaxPool1d",
    "mean_over_time": "GlobalAveragePooling1D AdaptiveAvgPool1d",
    "batch_norm": "BatchNormalization BatchNorm1d BatchNorm2d",
    "layer_norm": "LayerNormalization LayerNorm",
    "group_norm": "GroupNormalization GroupNorm InstanceNorm2d",
    "rms_norm": "RMSNormalization RMSNorm",
    "rnn": "SimpleRNN RNN",
    "lstm": "LSTM Bidirectional",
    "attention": "MultiHeadAttention MultiheadAttention",
    "attend": "scaled_dot_product_attention",
    "transformer_block": "TransformerEncoderLayer TransformerDecoderLayer",
    "concatenate": "Concatenate cat",
    "upsample": "UpSampling2D Upsample",
    "pad": "ZeroPadding2D ZeroPad2d",
    "slice": "Cropping2D narrow",
    "reshape": "Reshape Unflatten view",
    "formula": "Lambda",
    "arithmetic": "Multiply Subtract",
    "stop_gradient": "stop_gradient detach",
    "silu": "swish SiLU",
    "leaky_relu": "LeakyReLU",
    "noise": "GaussianNoise",
    "random_flip": "RandomFlip RandomHorizontalFlip",
    "random_shift": "RandomTranslation",
    "random_colour": "ColorJitter RandomBrightness",
    "images": "ImageFolder image_dataset_from_directory",
    "cross_entropy": "CrossEntropyLoss SparseCategoricalCrossentropy CategoricalCrossentropy",
    "binary_cross_entropy": "BCEWithLogitsLoss BinaryCrossentropy",
    "squared_error": "MSELoss MeanSquaredError",
    "absolute_error": "L1Loss MeanAbsoluteError",
    "huber_loss": "Huber SmoothL1Loss",
    "kl_divergence": "KLDivergence KLDivLoss",
    "hinge_loss": "CategoricalHinge MultiMarginLoss",
}
OURS_ALONE = {
    *("highway", "gate_add_norm", "weighted_sum", "apply_kernels", "involution", "rednet_bottleneck"),
    *("stochastic_pool", "mgu", "output", "block_input", "block_output"),
}


def test_a_search_for_their_name_gives_our_node_first():
    for name, theirs in NAMES.items():
        for query in theirs.split():
            ranks = {
                kind.name: found
                for kind in map(REGISTRY.__getitem__, BUILT_IN)
                if (found := rank(query, (kind.title, kind.name, *kind.aliases), typos=False))
            }
            assert min(ranks, key=ranks.get) == name and ranks[name][0] == 0, query


def test_a_type_has_aliases_unless_neither_library_has_the_like():
    assert {name for name in BUILT_IN if not REGISTRY[name].aliases} == OURS_ALONE
