import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

import bitfold
from bitfold import plot

pytest.importorskip("matplotlib")

NAMES = ["_hidden", r"$\notacommand$"]


@pytest.fixture(scope="module")
def rows():
    hashers = dict(zip(NAMES, (bitfold.LSH(), bitfold.ITQ()), strict=True))
    X, y = load_digits(return_X_y=True)
    return bitfold.evaluate(
        hashers, X[:300], y[:300], bits=(16, 8), seeds=(0, 1), metric="cosine", curves=True
    )


def test_quality_is_the_mean_over_seeds_in_order_of_length(rows):
    line = plot.quality_against_bits(rows, "mean_average_precision").lines[0]
    scores = np.reshape([row["mean_average_precision"] for row in rows[:4]], (2, 2))
    assert line.get_xdata().tolist() == [8, 16]
    assert_allclose(line.get_ydata().astype(float), scores.mean(axis=1)[::-1])


@pytest.mark.parametrize(("pooled", "key"), [(False, "curve"), (True, "pooled_curve")])
def test_curves_are_the_mean_over_seeds(rows, pooled, key):
    ax = plot.precision_recall(rows, bits=8, pooled=pooled)
    precision, recall, _ = np.mean([row[key] for row in rows[2:4]], axis=0)
    assert len(ax.lines) == 3
    assert_allclose(ax.lines[0].get_data(), np.array([recall, precision])[:, recall > 1e-3])


@pytest.mark.parametrize("score", ["precision_at_k", "mean_average_precision", "near"])
def test_exact_search_is_a_level_line_with_no_length(rows, score):
    for given in (rows, bitfold.evaluation.average(rows)):
        ax = plot.quality_against_bits(given, score)
        assert_allclose(ax.lines[-1].get_ydata(), np.mean([r[f"exact_{score}"] for r in rows[:2]]))
        assert ax.get_xticks().tolist() == [8, 16]
    assert len(plot.quality_against_bits(rows, "precision_within_radius").lines) == 2


def test_the_report_has_a_panel_for_each_score_that_says_something_new():
    X, y = (part[:300] for part in load_digits(return_X_y=True))

    def panels(score, *structure):
        rows = bitfold.evaluate({"a": bitfold.LSH()}, X, *structure, seeds=0, k=20, curves=True)
        return [ax.get_ylabel().split()[0] for ax in plot.report(rows, score).axes]

    links = bitfold.graph.knn_graph(X, 3)
    assert panels("precision_at_k", y, links) == ["Precision", "Near:", "Links", "Precision"]
    assert panels("recall_at_k") == ["Recall", "Precision"]


def test_names_stay_text(rows):
    figure = plot.report(rows)
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes) == 4
    for legend in (*figure.legends, plot.precision_recall(rows, 8).get_legend()):
        assert [text.get_text() for text in legend.get_texts()] == [*NAMES, "exact cosine"]


@pytest.mark.parametrize("shape", [(4, 4), (4, 5, 3)])
def test_the_grid_shows_each_query_then_what_it_retrieved(shape):
    images = np.random.default_rng(0).integers(0, 256, (6, *shape), dtype=np.uint8)
    figure = plot.picture_grid(images[:2], images, [[5, 2], [3, 3]], [[True, False], [True, True]])
    (ax,) = figure.axes
    assert np.array_equal([image.get_array() for image in ax.images], images[[0, 5, 2, 1, 3, 3]])
    assert [frame.get_linestyle() == "solid" for frame in ax.patches] == [True, False, True, True]


def test_bad_input_is_named(rows):
    images = np.zeros((2, 4, 4))
    for call, message in [
        (lambda: plot.report([]), "rows is empty"),
        (lambda: plot.precision_recall(rows, bits=12), "bits=12"),
        (lambda: plot.precision_recall([{"method": "a", "bits": 8}]), "curves=True"),
        (lambda: plot.quality_against_bits(rows, "speed"), "score"),
        (lambda: plot.picture_grid(images[0], images, [[0]]), "query_images"),
        (lambda: plot.picture_grid(images, images, [[0], [-1]]), "rows"),
        (lambda: plot.picture_grid(images, images, [[0], [1]], [True]), "hits"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
