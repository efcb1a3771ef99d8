from importlib import import_module

import pytest

from hiforest.extras import needing


def test_a_missing_library_gives_one_line_that_says_what_to_install():
    with pytest.raises(ImportError) as caught, needing("gpu", "Scoring on a GPU"):
        import_module("no_such_library")
    assert str(caught.value) == (
        "Scoring on a GPU needs the gpu extra (No module named 'no_such_library'); "
        'in hiforest\'s source folder, run: pip install ".[gpu]"'
    )
