import pathlib
import re

import pytest

PAGE = (pathlib.Path(__file__).parents[2] / "docs/python.md").read_text()


@pytest.mark.parametrize(("code", "printed"), re.findall("```python\n([^`]*)```\n```text\n([^`]*)```", PAGE))
def test_an_example_prints_what_the_page_shows(code, printed, run_python):
    assert run_python(code).stdout == printed
