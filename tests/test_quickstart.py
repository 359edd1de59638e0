import runpy

from support import ROOT


def test_the_sample_is_padded_and_decoded(capsys):
    runpy.run_path(str(ROOT / "examples" / "quickstart.py"))["main"]()
    printed = capsys.readouterr().out
    assert "[1 1 1 1 1 1 1 1 0 0 0 0 0 0 0 0]" in printed
    assert "[CLS] weavers work quickly! [SEP]\n" in printed
