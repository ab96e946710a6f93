from pathlib import Path

from tests.support.diagram import diagram


def test_the_docs_show_the_states_as_the_product_derives_them():
    page = Path(__file__).parents[2] / "docs" / "architecture.md"

    assert diagram() in page.read_text(encoding="utf-8"), f"Put this in {page}:\n{diagram()}"
