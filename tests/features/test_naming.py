import sys

import pytest

from sigkit import InputError, features
from sigkit.features.naming import feature_class, feature_names


def test_a_new_module_and_its_export_are_all_that_a_feature_needs(tmp_path, monkeypatch):
    (tmp_path / "span.py").write_text("from sigkit.core import SegmentBlock\nclass Span(SegmentBlock): ...")
    monkeypatch.setattr(features, "__path__", [*features.__path__, str(tmp_path)])
    with pytest.raises(InputError, match="envelope, imfs, packets, spectral, statistics, not 'span'"):
        feature_names("span")
    monkeypatch.setattr(features, "__all__", [*features.__all__, "Span"])
    assert feature_names("Span + packets, ica", ["ica"]) == ("span", "packets", "ica")
    assert feature_class("span") is sys.modules.pop("sigkit.features.span").Span
    assert feature_class("packets") is features.BandEnergies
