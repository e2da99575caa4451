"""The classic that the text starter is measured against: tf-idf of words and characters, with a linear SVM."""

from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from gradwire.app import api
from gradwire.app.authoring.graphs import data_node
from gradwire.nodes.data import prepare
from gradwire.nodes.library.sources import TableNode


def tf_idf_accuracy(data: Path) -> dict[str, float]:
    """Fit it to the rows that the starter for this data trains on, and score it on the starter's other parts."""
    graph = api.new(data=data)
    prepared = prepare(TableNode.parse(graph.nodes[data_node(graph)].settings).source())
    names = prepared.schema.text.column, prepared.schema.targets[0].column

    def texts_and_labels(samples) -> list[list[str]]:
        return [samples.columns()[name].tolist() for name in names]

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), LinearSVC(random_state=0))
    model.fit(*texts_and_labels(prepared.train))
    parts = {"validation": prepared.validation, "test": prepared.test}
    return {part: model.score(*texts_and_labels(samples)) for part, samples in parts.items() if samples}
