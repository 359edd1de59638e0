"""Loading a file never runs what it holds."""

import json
import pickle
from pathlib import Path

import pytest
from support.safety import needs_linux, run_apart, write_tokenizer

import tokenloom

CHAT = [{"role": "user", "content": "a"}]


class Touch:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("suffix", [".loom", ".json", ".txt", ".tiktoken", ".pkl", ".npy"])
def test_a_pickle_is_not_opened(tmp_path, suffix):
    path = tmp_path / f"model{suffix}"
    path.write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    with pytest.raises(tokenloom.FormatError):
        tokenloom.load(path, **({"lowercase": True} if suffix == ".txt" else {}))
    assert not (tmp_path / "ran").exists()


@needs_linux
def test_a_folder_with_code_of_its_own(tmp_path):
    """Python's audit events show all that is compiled, unpickled, opened or started."""
    write_tokenizer(tmp_path)
    (tmp_path / "custom.py").write_text("raise SystemExit('it ran')")
    configuration = {
        "tokenizer_class": "Custom",
        "auto_map": {"AutoTokenizer": ["custom.Custom", "custom.Custom"]},
        "chat_template": "{{ 'from the template' }}",
    }
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(configuration))
    code = """
        def use():
            tokenloom.load(".").save("model.loom")
            enc = tokenloom.load("model.loom")
            assert enc.decode_text(enc("a")) == ["a"]

        os.chdir(sys.argv[1])
        use()  # Imports compile code too, so they come first.
        events = []
        sys.addaudithook(lambda event, arguments: events.append((event, arguments)))
        use()
        forbidden = ("compile", "exec", "import", "pickle", "marshal", "subprocess", "socket")
        assert not [event for event in events if event[0].startswith(forbidden)], events
        opened = [str(arguments[0]) for event, arguments in events if event == "open"]
        assert "tokenizer_config.json" in opened and "custom.py" not in opened
        assert "jinja2" not in sys.modules and "custom" not in sys.modules
    """
    run_apart(code, tmp_path)


@pytest.mark.parametrize(
    "template",
    [
        "{{ raise_exception.__globals__.keys() }}",
        "{{ (raise_exception | attr('__globals__')).keys() }}",
        "{{ '{0.__globals__[json]}'.format(raise_exception) }}",
        "{% include 'tokenizer.json' %}",
    ],
)
def test_a_chat_template_cannot_reach_python_or_files(tmp_path, monkeypatch, template):
    monkeypatch.chdir(tmp_path)
    enc = tokenloom.load(write_tokenizer(tmp_path), chat_template=template)
    with pytest.raises(ValueError, match="the chat template refused"):
        enc.chat(CHAT)
