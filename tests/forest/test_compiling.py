from hiforest.forest.compiling import kernel, on_compile


def test_the_last_callback_alone_hears_of_compiling_and_only_once(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.config.reload_config", lambda: None)

    @kernel
    def doubled(value: int) -> int:
        return 2 * value

    @kernel
    def halved(value: float) -> float:
        return value / 2

    heard = []
    on_compile(lambda: heard.append("first"))
    on_compile(lambda: heard.append("last"))
    assert (doubled(3), halved(3.0), doubled(4)) == (6, 1.5, 8)
    assert heard == ["last"]
