import pytest
from support import HUB_MODELS, data, hub_name

import tokenloom


@pytest.fixture(scope="session")
def roberta():
    return tokenloom.load(hub_name(HUB_MODELS["roberta"]))


@pytest.fixture(scope="session")
def xlnet():
    return tokenloom.load(data("tokenizers/derived/xlnet.json"), model_type="xlnet")


@pytest.fixture(scope="session")
def polarity(bert):
    """The review sentences as finished rows."""
    lines = data("tasks/polarity-train.tsv").read_text(encoding="utf-8").split("\n")[1:-1]
    return bert.tokenize([line.split("\t")[0] for line in lines], add_special_tokens=True)
