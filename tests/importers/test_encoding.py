from types import SimpleNamespace

import pytest

from rocdesk.importers.delimited import encoding


@pytest.mark.parametrize(
    ("code_page", "header"),
    [
        ("cp1252", "Doente;Doença;Idade;Pressão"),
        ("cp1250", "Płeć;Stężenie białka;Wynik badania;Choroba wieńcowa"),
        ("cp1253", "Ασθενής;Διάγνωση;Ηλικία;Πίεση"),
        ("cp1254", "Hasta adı;Tanı;Yaş;Kan basıncı değeri"),
    ],
)
@pytest.mark.parametrize("is_unicode", [False, True])
def test_system_code_page_is_a_candidate_on_windows(tmp_path, monkeypatch, code_page, header, is_unicode):
    monkeypatch.setattr(encoding, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(encoding, "locale", SimpleNamespace(getencoding=lambda: code_page))
    content = header + "\n" + "1;0;30;14,9\n" * 30
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode("utf-8" if is_unicode else code_page))
    assert path.read_text(encoding.detect_encoding(path)) == content
