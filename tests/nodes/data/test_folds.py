"""Dealing rows into folds."""

from collections import Counter

import numpy as np
import pytest

from gradwire.app import api
from gradwire.nodes.data.splitting import splits


def test_folds_hold_each_row_back_once_and_keep_classes_and_groups():
    classes, groups = np.repeat([0, 1], [40, 10]), np.arange(50) % 7
    held = [splits.fold(50, 5, place, 0, classes) for place in range(5)]
    assert np.sum(held, axis=0).tolist() == [1] * 50
    assert [Counter(classes[one].tolist()) for one in held] == [{0: 8, 1: 2}] * 5
    held = [splits.fold(50, 3, place, 0, groups=groups) for place in range(3)]
    assert sorted(group for one in held for group in set(groups[one])) == list(range(7))
    with pytest.raises(api.GradwireError, match="only 7 groups"):
        splits.fold(50, 8, 0, 0, groups=groups)
