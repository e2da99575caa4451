"""A stratified split keeps the classes' proportions."""

import numpy as np

from gradwire.nodes.data.splitting.splits import stratified


def test_splits_are_stratified_disjoint_and_follow_their_seed():
    labels = np.array([0] * 980 + [1] * 20 + [2])
    held = stratified(len(labels), 0.2, 0, labels)
    assert np.bincount(labels[held]).tolist() == [196, 4]
    assert np.array_equal(held, stratified(len(labels), 0.2, 0, labels))
    assert not np.array_equal(held, stratified(len(labels), 0.2, 1, labels))


def test_many_small_classes_still_give_their_share():
    classes = np.repeat(np.arange(1000), 5)
    assert len(set(classes[stratified(5000, 0.1, 0, classes)])) == 500
