"""The manual's walk-throughs for one door, run from their text on virtual devices."""

from manual import follow
from operating import PASSWORD, free_port


def test_fit_an_office(tmp_path):
    port = free_port()
    printed = follow(
        "office.md",
        tmp_path,
        before=f"exec < <(yes '{PASSWORD}')",
        replace={"[console]": f"[console]\nport = {port}", ":8443": f":{port}"},
    )
    assert "relay_ms" in printed and '"E3"' in printed
