import pytest
from support import HUB_MODELS, hub_name

import tokenloom


def _loaded(model):
    return tokenloom.load(hub_name(HUB_MODELS[model]))


@pytest.fixture(scope="session")
def bert_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled") / "bert.loom"
    _loaded("bert").save(path)
    return path


@pytest.fixture
def bert(bert_file):
    """A new one for each test, since an encoder gives each warning only once."""
    return tokenloom.load(bert_file)


@pytest.fixture(scope="session")
def gpt2():
    return _loaded("gpt2")


@pytest.fixture(scope="session")
def roberta():
    return _loaded("roberta")


@pytest.fixture(scope="session")
def t5():
    return _loaded("t5")
