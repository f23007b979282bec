import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from test_jobs import eventually

from bethink.models.encoder import LANES
from bethink.models.sharing import Sharing


class Model:
    def __init__(self):
        self.calls, self.go = [], threading.Event()

    def __call__(self, texts, urgent):
        self.calls.append(list(texts))
        self.go.wait(30)
        return np.array([[float(text)] for text in texts], np.float32)


def test_waiting_queries_share_a_batch_and_each_gets_its_own_vector():
    model = Model()
    sharing = Sharing(model)
    with ThreadPoolExecutor(30) as threads:
        results = [threads.submit(sharing.embed, [str(number)], urgent=True) for number in range(30)]
        eventually(lambda: sum(map(len, model.calls)) + len(sharing._waiting) == 30)
        model.go.set()
    assert [result.result().tolist() for result in results] == [[[number]] for number in range(30)]
    assert len(model.calls) <= LANES + 1


def test_a_question_is_not_embedded_again_to_be_stored():
    model = Model()
    model.go.set()
    sharing = Sharing(model)
    sharing.embed(["1"], urgent=True)
    assert sharing.embed(["2", "1", "2"], urgent=False).tolist() == [[2], [1], [2]]
    assert model.calls == [["1"], ["2"]]
    with pytest.raises(ValueError, match="float"):
        sharing.embed(["no number"], urgent=True)
