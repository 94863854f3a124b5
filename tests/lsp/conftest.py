import pytest

from tests.lsp.editor import Editor


@pytest.fixture(scope="session")
def running_editor(tmp_path_factory):
    """One server for all the tests, which must come through them without a complaint."""
    editor = Editor(tmp_path_factory.mktemp("workspace"))
    yield editor
    assert editor.quit() == (0, "")


@pytest.fixture
def editor(running_editor, tmp_path):
    running_editor.folder = tmp_path
    yield running_editor
    for uri in list(running_editor.texts):
        running_editor.close(uri)
