import pytest


@pytest.fixture
def open_viewer(user):
    """Opens the viewer on a row, and waits for the original."""

    def open_on(row):
        viewer = user.page.viewer
        user.page.grid.go_to(row)
        with user.qtbot.waitActive(viewer):
            viewer.view()
        user.wait(lambda: viewer.canvas.pixmap.width() == user.page.grid.current.width)
        return viewer

    return open_on
