from hypothesis import given, settings
from hypothesis import strategies as st

from docctx_runtime.engine.decoding import length_batches
from docctx_runtime.server.models import ServedModel
from docctx_runtime.translator import Model
from serving import SAMPLES


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from([0, 1, 7, 8, 40, 300, 5000]), max_size=120), st.integers(1, 8), st.booleans())
def test_every_sentence_is_in_one_batch_of_a_bounded_size(lengths, size, unpadded):
    batches = length_batches(lengths, size, unpadded)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(
        0 < len(batch) <= size and (len(batch) - 1) * lengths[batch[0]] < 64 * size for batch in batches
    )


def test_a_common_length_is_not_padded():
    lengths = [*range(30, 45), *[20] * 9, *[19] * 40, *range(1, 10)]
    found = [{lengths[index] for index in batch} for batch in length_batches(lengths, 16, unpadded=True)]
    assert [each for each in found if each & {19, 20}] == [{20}, {19}, {19}, {19}]


def test_the_server_ignores_a_shortlist_which_its_clients_would_share():
    folder = SAMPLES / "full-model"
    assert Model(folder).description.has_shortlist
    assert not ServedModel(folder, "full", "cpu", 1, print).description.has_shortlist
